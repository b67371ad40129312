"""Writes a store of the current format as SQL, for later versions to prove that they still read it.

Run `python -m tests.audit.formats.freeze` once for each new format. It never replaces a file.
"""

import asyncio
import contextlib
import sqlite3
import tempfile
from pathlib import Path

from spanway.audit import Audit
from spanway.audit.record import timestamp
from spanway.audit.store import Store
from spanway.audit.tables import FORMAT
from spanway.config.audit import AuditSettings
from tests.audit.stores import SECRET, call

START = 1_800_000_000


async def fill(folder):
    audit = Audit(AuditSettings(url="sqlite:///audit.db"), folder, SECRET)
    audit.submit(call("expired", time=START - 1))
    audit.submit(call("read", time=START, arguments={"name": "Zoë 😀"}, duration_ms=1.25, bytes=70_000))
    await audit.begin_write(write := call("written", time=START + 1, source="shop", statement="delete from t"))
    audit.submit(write)
    await audit.begin_write(call("interrupted", time=START + 2))
    audit.submit(call("refused", time=START + 3, role=None, verdict="denied", reason="denied"))
    await audit.aclose()
    with contextlib.closing(Store(audit.location, SECRET)) as store:
        list(store.prune(timestamp(START)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(fill(Path(folder)))
        with contextlib.closing(sqlite3.connect(Path(folder, "audit.db"))) as connection:
            lines = [line.rstrip() + "\n" for statement in connection.iterdump() for line in statement.splitlines()]
    with Path(__file__).with_name(f"{FORMAT}.sql").open("x", encoding="utf-8") as file:
        file.writelines(lines)
