"""Shows the tour: in colour and at a reader's pace on a terminal, and as plain text in a pipe."""

import json
import shlex
import time
from collections.abc import Sequence
from typing import Any

from rich.console import Console, RenderableType
from rich.highlighter import JSONHighlighter
from rich.syntax import Syntax
from rich.table import Column, Table
from rich.text import Text

from spanway.demo.tour import Answer, Call, Event, Heading, Question, Stopped, Tools
from spanway.tables import is_table


class Stage:
    def __init__(self, console: Console, *, pause: float = 0) -> None:
        self._console = console
        self._pause = pause
        self._steps = 0

    def show(self, event: Event) -> None:
        match event:
            case Heading(text):
                time.sleep(self._pause * bool(self._steps))
                self._steps += 1
                self._console.print(Text.assemble("\n", (f"{self._steps}. ", "bold cyan"), (text, "bold")))
            case Tools(names):
                for source, tools in names.items():
                    self._line(Text(source, "dim"), Text("  ".join(tools), "cyan"))
            case Call(tool, {"sql": sql}):
                self._line(Text("call", "dim"), Text(tool, "cyan"), _sql(sql))
            case Call(tool, arguments):
                self._line(Text("call", "dim"), Text(tool, "cyan"), _json(arguments))
            case Question(text):
                self._line(Text("ask", "yellow"), Text(text.replace("\n\n", "\n"), "yellow"))
                self._line(Text("user", "dim"), Text("yes (the demo answers for you)"))
            case Answer(value):
                self._line(Text("data", "green"), _table(**value) if is_table(value) else _json(value))
            case Stopped(why):
                self._line(Text("stop", "red"), Text(why, "red"))

    def greet(self) -> None:
        about = "a real MCP client visits a tea shop's API and database"
        self._console.print(Text.assemble(("Spanway demo: ", "bold"), about))

    def bow(self, command: Sequence[str]) -> None:
        """Says how to go on. `command` starts Spanway."""
        spanway = shlex.join(command)
        ways = {
            "Let an assistant into this shop:": [f"claude mcp add shop -- {spanway} demo --serve"],
            "Or into your own data, from claude-code, claude-desktop, cursor, vscode or zed:": [
                f"{spanway} install cursor openapi.yaml",
                f"{spanway} install cursor postgresql://localhost/shop",
            ],
        }
        for purpose, lines in ways.items():
            self._console.print(Text(f"\n{purpose}", "bold"), soft_wrap=True)
            self._console.print(Text("\n".join(f"   {line}" for line in lines), "green"), soft_wrap=True)

    def _line(self, label: Text, *parts: RenderableType) -> None:
        columns = [Column(width=2), Column(width=5), *(Column(overflow="fold") for _ in parts)]
        grid = Table.grid(*columns, padding=(0, 1))
        grid.add_row("", label, *parts)
        self._console.print(grid)


def _json(value: Any) -> Text:
    return JSONHighlighter()(json.dumps(value, ensure_ascii=False))


def _sql(sql: str) -> Text:
    text = Syntax("", "sql", theme="ansi_dark").highlight(sql)
    text.rstrip()
    return text


def _table(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> Table:
    table = Table(*columns, box=None, pad_edge=False, header_style="dim")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    return table
