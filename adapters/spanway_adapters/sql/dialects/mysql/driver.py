"""PyMySQL, taught to let a huge row pass without holding it. All use of its private parts is here."""

import ssl
from collections.abc import Sequence
from functools import cache
from typing import Any

import pymysql
from pymysql.connections import MAX_PACKET_LEN

_NULL = 0xFB
_LENGTH_BYTES = {0xFC: 2, 0xFD: 3, 0xFE: 8}
_CHUNK = 1 << 20


class _LongRowError(Exception):
    """The header of a full packet has been read, so the row goes on in further ones."""


@cache
def _unverified() -> ssl.SSLContext:
    """What the driver uses when no TLS is asked for, less the authorities that it would load for each connection."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


class Driver(pymysql.Connection):
    _result: Any
    _next_seq_id: int

    def patience(self, seconds: float) -> None:
        self._read_timeout = seconds

    def start(self, sql: str) -> tuple[Sequence[Any], int]:
        """Send a statement. Gives the fields of its rows, or none and the number of rows that it changed."""
        affected = self.query(sql, unbuffered=True)
        return self._result.fields if self._result.description else (), affected

    def next_row(self, longest: int) -> Sequence[bytes | None] | None:
        """Cells of a long row are cut to `longest` bytes."""
        try:
            row: Sequence[bytes | None] | None = self._result._read_rowdata_packet_unbuffered()
        except _LongRowError:
            self._left, self._last = MAX_PACKET_LEN, False
            row = [self._cell(longest) for _ in self._result.fields]
            if not self._last:
                self._next_packet()  # An empty one ends a row that fills its packets exactly.
        return row

    def abandon(self) -> None:
        """Forget the unread rows, which the driver would otherwise read to their end when it lets go of them."""
        if self._result:
            self._result.unbuffered_active = False

    def _create_ssl_ctx(self, options: Any) -> ssl.SSLContext:
        context: ssl.SSLContext = super()._create_ssl_ctx(options) if options else _unverified()  # type: ignore[misc]
        return context

    def _read_bytes(self, count: int) -> bytes:
        if count == MAX_PACKET_LEN:
            raise _LongRowError
        data: bytes = super()._read_bytes(count)  # type: ignore[misc]
        return data

    def _cell(self, longest: int) -> bytes | None:
        [length] = self._take(1, 1)
        if length == _NULL:
            return None
        if size := _LENGTH_BYTES.get(length):
            length = int.from_bytes(self._take(size, size), "little")
        return self._take(length, longest)

    def _take(self, count: int, keep: int) -> bytes:
        kept = bytearray()
        while count:
            if not self._left:
                self._next_packet()
            chunk = self._read_bytes(min(count, self._left, _CHUNK))
            kept += chunk[: keep - len(kept)]
            count, self._left = count - len(chunk), self._left - len(chunk)
        return bytes(kept)

    def _next_packet(self) -> None:
        header = self._read_bytes(4)
        self._left, self._next_seq_id = int.from_bytes(header[:3], "little"), (header[3] + 1) % 256
        self._last = self._left < MAX_PACKET_LEN
