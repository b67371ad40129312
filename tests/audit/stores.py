"""An audit store, as the product sees it and as someone with access to its database does."""

from dataclasses import dataclass
from pathlib import Path

from spanway.audit import Audit, Record, reading
from spanway.audit.location import Location
from spanway.audit.verification import verify
from spanway.config.audit import AuditSettings
from tests.servers.databases import Database

SECRET = b"a secret of thirty-two bytes, or more"


def call(tool="get", **fields):
    return Record(
        **{"caller": "ada", "role": "support", "method": "tools/call", "tool": tool, "verdict": "ok"} | fields
    )


@dataclass
class Store:
    database: Database

    @property
    def location(self):
        return Location.of(AuditSettings(url=self.database.url), Path())

    def audit(self, secret=SECRET, **settings):
        return Audit(AuditSettings(url=self.database.url, **settings), Path(), secret)

    async def keep(self, *records, **settings):
        """Store them as one process would, in a chain of their own."""
        audit = self.audit(**settings)
        for record in records:
            audit.submit(record)
        await audit.aclose()

    def records(self, last=None, since=None, until=None, **among):
        return list(reading.records(self.location, reading.Filter(among, since, until), last))

    def tools(self, **options):
        return [record["tool"] for record in self.records(**options)]

    def problems(self, secret=SECRET):
        return verify(self.location, secret).problems
