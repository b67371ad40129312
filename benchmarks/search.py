"""Measures search recall and the size of tool lists, through the real server on stdio.

usage: search.py FOLDER...

A set of tasks is a file NAME.tsv in search_tasks/, each line a task, a tab, and its answers joined by `; `.
It is asked of the source NAME.json, NAME.yaml or NAME.sqlite (gzipped or not) found under one of the folders, or of
the SQLite scripts NAME.sql.gz or NAME/*.sqlite.sql.gz. The folders may hold further sets as NAME.tasks.json: a list of
{"task", "operations", "document"} or {"task", "tables"}. A set without its source is skipped. No API is called.
"""

import asyncio
import gzip
import json
import sqlite3
import sys
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from statistics import mean, median

from mcp import Client
from mcp.client.stdio import StdioServerParameters

Task = tuple[str, list[str]]
TASKS = Path(__file__).parent / "search_tasks"
ENDINGS = (".json", ".json.gz", ".yaml", ".yaml.gz", ".sqlite", ".sqlite.gz", ".sql.gz", "")


def task_sets(folders: list[Path]) -> Iterator[tuple[str, dict[Path, list[Task]]]]:
    files = [file for folder in folders for file in sorted(folder.rglob("*"))]
    for file in (each for each in files if each.name.endswith(".tasks.json")):
        name, by_source = file.name.removesuffix(".tasks.json"), defaultdict(list)
        for task in json.loads(file.read_bytes()):
            source = file.with_name(task.get("document", f"{name}.sql.gz"))
            by_source[source].append((task["task"], task.get("tables") or task["operations"]))
        yield name, by_source
    for file in sorted(TASKS.glob("*.tsv")):
        lines = (line.split("\t") for line in file.read_text(encoding="utf-8").splitlines())
        if source := next((each for end in ENDINGS for each in files if each.name == file.stem + end), None):
            yield file.stem, {source: [(task, answers.split("; ")) for task, answers in lines]}


def unpacked(source: Path, folder: Path) -> Path:
    if source.is_dir() or source.name.endswith(".sql.gz"):
        return schema_of(sorted(source.glob("*.sqlite.sql.gz")) if source.is_dir() else [source], folder)
    if source.suffix != ".gz":
        return source
    (folder / source.stem).write_bytes(gzip.decompress(source.read_bytes()))
    return folder / source.stem


def schema_of(scripts: list[Path], folder: Path) -> Path:
    """The tables of all the scripts in one database. Of two with the same name, the first stays."""
    with closing(sqlite3.connect(folder / "schema.sqlite")) as merged:
        merged.execute("pragma synchronous = off")
        for script in scripts:
            with closing(sqlite3.connect(":memory:")) as own:
                own.executescript(gzip.decompress(script.read_bytes()).decode())
                for (definition,) in own.execute("select sql from sqlite_master where type = 'table'"):
                    with suppress(sqlite3.OperationalError):
                        merged.execute(definition)
    return folder / "schema.sqlite"


@asynccontextmanager
async def served(source: Path, mode: str) -> AsyncIterator[Client]:
    flags = [] if source.suffix == ".sqlite" else ["--base-url", "http://127.0.0.1:9"]
    words = ["-m", "spanway", "serve", str(source), "--mode", mode, "--allow-writes", *flags]
    with tempfile.TemporaryDirectory() as state:
        command = StdioServerParameters(command=sys.executable, args=words, env={"XDG_STATE_HOME": state})
        async with Client(command) as client:
            yield client


async def list_size(client: Client) -> str:
    tools, cursor = [], None
    while not tools or cursor:
        page = await client.list_tools(cursor=cursor)
        tools += [tool.model_dump(by_alias=True, exclude_none=True) for tool in page.tools]
        cursor = page.next_cursor
    return f"{len(tools)} tools, {len(json.dumps(tools, separators=(',', ':'), ensure_ascii=False).encode())} bytes"


async def ask(client: Client, task: Task, *, of_database: bool) -> tuple[float, float, int]:
    """Recall at 5 and at 10, and the bytes of the reply."""
    tool, listed, key = ("search_schema", "tables", "name") if of_database else ("search_tools", "tools", "operation")
    text = (await client.call_tool(tool, {"query": task[0], "limit": 10})).content[0].text
    found = [hit[key] for hit in json.loads(text)[listed]]
    at_5, at_10 = (len(set(found[:count]) & set(task[1])) / len(task[1]) for count in (5, 10))
    return at_5, at_10, len(text.encode())


async def main(folders: list[Path]) -> None:
    for name, by_source in task_sets(folders):
        figures = []
        for packed, tasks in by_source.items():
            with tempfile.TemporaryDirectory() as folder:
                source = unpacked(packed, Path(folder))
                async with served(source, "search") as short, served(source, "direct") as whole:
                    print(f"{packed.name}: direct {await list_size(whole)}; search {await list_size(short)}")
                    figures += [await ask(short, task, of_database=source.suffix == ".sqlite") for task in tasks]
        at_5, at_10, sizes = zip(*figures, strict=True)
        recall = f"recall@5 {mean(at_5):.3f}, recall@10 {mean(at_10):.3f}"
        print(f"{name}: {len(figures)} tasks, {recall}, median reply {median(sizes):.0f} bytes\n")


if __name__ == "__main__":
    if not sys.argv[1:]:
        sys.exit(__doc__)
    asyncio.run(main([Path(folder) for folder in sys.argv[1:]]))
