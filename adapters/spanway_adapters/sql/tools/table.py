"""What the tools of one table share."""

from spanway.adapter import Entry, Grant, Schema
from spanway.catalog.search.entry import Effect
from spanway_adapters.sql.database import Database
from spanway_adapters.sql.gate import Gate
from spanway_adapters.sql.schema import Relation
from spanway_adapters.sql.tools.base import DatabaseTool, P
from spanway_adapters.sql.tools.filters import Binder

WHERE: Schema = {
    "type": "object",
    "description": '{"column": value} or {"column": {"gt": 3}}; also eq ne gte lt lte in like is_null',
}
_COLUMNS_TOLD = 40


class TableTool(DatabaseTool[P]):
    verb: str
    effect: Effect
    _title: str
    _summary: str

    def __init__(self, database: Database, relation: Relation, portable_name: str) -> None:
        super().__init__(database)
        self.relation = relation
        self.name = f"{self.verb}_{portable_name}"
        self.title = self._title.format(relation.label)
        self.locator = f"{relation.kind} {relation.label}"
        self.labels = relation.labels

    @property
    def description(self) -> str:  # type: ignore[override]
        relation = self.relation
        comment = relation.comment[:200].strip().rstrip(".") if not self.writes else ""
        return ". ".join(filter(None, (self._summary.format(relation.label), comment, self._columns()))) + "."

    def _columns(self) -> str:
        names = [column.name for column in self.relation.columns]
        rest = f", and {len(names) - _COLUMNS_TOLD} more" if len(names) > _COLUMNS_TOLD else ""
        return f"Columns: {', '.join(names[:_COLUMNS_TOLD])}{rest}" if names else ""

    def offered(self, grant: Grant) -> bool:
        gate = self.database.known_gate(grant)
        return self.relation.key in gate.sight.relations if gate else grant.admits(self.labels)

    def entry(self) -> Entry:
        relation = self.relation
        inputs = [column.name for column in relation.columns]
        return Entry(
            key=self.name,
            name=self.name,
            summary=self.title,
            description=relation.comment,
            inputs=inputs,
            effect=self.effect,
        )

    def current(self, gate: Gate) -> Relation:
        """The table as it is now, which may be newer than the tool."""
        if (relation := gate.sight.relations.get(self.relation.key)) is None:
            raise gate.sight.no_table(self.relation.label)
        return relation

    def binder(self, gate: Gate) -> Binder:
        return Binder(self.current(gate), gate.dialect)
