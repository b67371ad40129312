"""Printing: tables and a spinner on a terminal, plain lines in a pipe. Rich is imported only for a terminal."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from spanway import exactjson
from spanway.printable import printable
from spanway.redaction import scrub


def prepare() -> None:
    """A pipe gets UTF-8 whatever the locale, and a terminal gets an escape for what it cannot show."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")


def safe(text: object, *, keep: str = "\n\t") -> str:
    """Without secrets, and without anything that a terminal would obey."""
    return printable(scrub(str(text)), keep=keep)


def say(text: str = "") -> None:
    print(safe(text))


def note(text: str) -> None:
    """For the person, beside the data."""
    print(safe(text), file=sys.stderr)


def complain(text: str) -> None:
    note(f"spanway: {text}")


def json(value: Any) -> None:
    """Indented on a terminal, and on one line in a pipe."""
    text = exactjson.dumps(value)
    print(printable(exactjson.indented(text)) if sys.stdout.isatty() else text)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In a pipe: tab-separated, with a header line."""
    cells = [["" if cell is None else safe(cell, keep="") for cell in row] for row in rows]
    if not sys.stdout.isatty():
        for row in (columns, *cells):
            print("\t".join(map(_inert, row)))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    made = Table(*(Column(name, overflow="fold") for name in columns), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in cells:
        made.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(made)


@contextmanager
def working(message: str) -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal's stderr. What it yields changes the message."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(safe(message))) as status:
        yield lambda news: status.update(Text(safe(news)))


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if len(cell) > 1 and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
