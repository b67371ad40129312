"""Reads a reply's body, with a cap that holds while it is being decompressed."""

import asyncio
import zlib
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from dataclasses import dataclass

from spanway_adapters.openapi import media
from spanway_adapters.openapi.http.messages import BrokenError, Reply

_ERROR_BYTES = 256_000
_REPORT_EVERY = 1 << 20


@dataclass(frozen=True, slots=True)
class Allowance:
    """How much of a reply may be read."""

    most: int
    streamed: int = 0
    """The bytes of a stream of events or lines that are enough."""
    until: float | None = None
    """When to settle for the events that have come."""
    progress: Callable[[str], Awaitable[None]] | None = None


async def read(status: int, headers: Mapping[str, str], chunks: AsyncIterable[bytes], allowance: Allowance) -> Reply:
    """An error's body and a stream are cut short. Any other body that is too long is dropped."""
    body = _Body(headers)
    if status >= 300:
        whole = await body.fill(chunks, min(allowance.most, _ERROR_BYTES))
        return Reply(status, headers, body.data(), "" if whole else "The body is too long.")
    declared = headers.get("content-type", "")
    if media.essence(declared) == media.EVENTS or media.kind(declared) == "lines":
        ends = (b"\n",) if media.kind(declared) == "lines" else (b"\n\n", b"\r\n\r\n")
        return Reply(status, headers, *await _stream(body, chunks, allowance, ends))
    if not await body.fill(chunks, allowance.most, allowance.progress):
        why = f"The reply is longer than {allowance.most:,} bytes, the limit."
        return Reply(status, headers, b"", why, too_large=True)
    return Reply(status, headers, body.data())


async def _stream(
    body: "_Body", chunks: AsyncIterable[bytes], allowance: Allowance, ends: tuple[bytes, ...]
) -> tuple[bytes, str]:
    """The whole records that came before the stream ended, grew long enough, ran out of time or broke."""
    try:
        async with asyncio.timeout_at(allowance.until):
            if await body.fill(chunks, min(allowance.most, allowance.streamed or allowance.most)):
                return body.data(), ""
    except TimeoutError:
        pass
    except Exception:  # Whatever the transport raises for a lost connection.
        if not body.data():
            raise
    data = body.data()
    whole = max((data.rfind(end) + len(end) for end in ends if end in data), default=len(data))
    return data[:whole], "The stream had not ended; this is its start."


class _Body:
    def __init__(self, headers: Mapping[str, str]) -> None:
        self._coding = headers.get("content-encoding", "").lower().replace("identity", "").strip(", ")
        self._length = headers.get("content-length", "")
        self._inflater: zlib._Decompress | None = None
        self._parts: list[bytes] = []
        self._size = 0

    def data(self) -> bytes:
        return b"".join(self._parts)

    async def fill(
        self, chunks: AsyncIterable[bytes], most: int, progress: Callable[[str], Awaitable[None]] | None = None
    ) -> bool:
        """Read up to `most` bytes, and say whether that was all."""
        received = 0
        async for chunk in chunks:
            part = self._decoded(chunk, most - self._size + 1) if self._coding else chunk
            self._parts.append(part[: most - self._size])
            self._size += len(part)
            received += len(chunk)
            if self._size > most or received > 2 * most + 1024:
                return False
            if progress and received % _REPORT_EVERY < len(chunk):
                known = self._length.isdecimal() and len(self._length) < 16
                total = f" of {int(self._length) / 1e6:.1f}" if known else ""
                await progress(f"Downloaded {received / 1e6:.1f}{total} MB")
        if self._inflater and not self._inflater.eof:
            raise BrokenError("its compressed reply was cut off")
        return True

    def _decoded(self, chunk: bytes, most: int) -> bytes:
        if self._coding in ("br", "zstd", "compress"):
            raise BrokenError(f"it sent its reply as {self._coding}, which was not asked for", lasting=True)
        # Servers put all sorts in this header, such as a charset.
        if self._coding not in ("gzip", "x-gzip", "deflate"):
            return chunk
        out = b""
        try:
            while chunk and len(out) < most:
                if self._inflater is None or (self._inflater.eof and chunk[0] == 0x1F):
                    self._inflater = zlib.decompressobj(_window(chunk[0]))
                elif self._inflater.eof:
                    break
                out += self._inflater.decompress(chunk, most - len(out))
                chunk = self._inflater.unused_data
        except zlib.error:
            raise BrokenError(f"its reply is not the {self._coding} that it claims to be", lasting=True) from None
        return out


def _window(first_byte: int) -> int:
    """What is called deflate comes with a zlib header or with none."""
    if first_byte == 0x1F:
        return 16 + zlib.MAX_WBITS
    return zlib.MAX_WBITS if first_byte & 0x0F == 8 else -zlib.MAX_WBITS
