"""Logs on stderr, as text or as JSON lines, with every known secret struck out."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import Literal

from spanway.audit import Record
from spanway.printable import printable
from spanway.redaction import scrub, scrub_value

Format = Literal["text", "json"]
Level = Literal["debug", "info", "warning", "error"]

_calls = logging.getLogger("spanway.calls")


def configure(format: Format = "text", level: Level | None = None, *, wire: bool = False) -> None:
    """Each call gets a line at `info`. In text that needs a `level`, to spare a terminal."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonFormatter() if format == "json" else _TextFormatter())
    # Libraries stay at warnings whatever the level: below that they print URLs, headers and rows.
    logging.basicConfig(handlers=[handler], level=logging.ERROR if level == "error" else logging.WARNING, force=True)
    logging.captureWarnings(True)
    for package in ("spanway", "spanway_adapters"):
        logging.getLogger(package).setLevel((level or "info").upper())
    _calls.setLevel(logging.WARNING if format == "text" and level is None else logging.NOTSET)
    logging.getLogger("spanway.wire").setLevel(logging.DEBUG if wire else logging.CRITICAL)


def log_call(record: Record) -> None:
    if not _calls.isEnabledFor(logging.INFO):
        return
    fields = {name: getattr(record, name) for name in ("method", "source", "caller", "role", "verdict", "reason")}
    fields |= {"tool": record.tool and record.tool[:80], "duration_ms": round(record.duration_ms, 1)}
    summary = (record.caller, fields["tool"] or record.method, record.verdict, record.duration_ms)
    _calls.info("%s %s: %s in %.0f ms", *summary, extra={"fields": fields})


class _TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno <= logging.INFO else f"{record.levelname.lower()}: "
        line = f"spanway: {level}{printable(scrub(record.getMessage()), keep='')}"
        return f"{line}\n{printable(scrub(self.formatException(record.exc_info)))}" if record.exc_info else line


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
            **({"exception": self.formatException(record.exc_info)} if record.exc_info else {}),
        }
        return json.dumps(scrub_value(line))
