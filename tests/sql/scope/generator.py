"""Random queries over the shop."""

import os
import random
from types import FunctionType

from tests.sql.scope.shop import COLUMNS

COUNT = int(os.environ.get("SPANWAY_TEST_QUERIES", "200"))

_TEXTS = ["'UK'", "'Ada'", "'1'", "'c'", "'***'", "'a-canary'", "'canary memo'", "'2-canary'"]
_NUMBERS = ["0", "1", "2", "3", "4", "5", "6", "7", "70", "901", ":n"]
_CANARY = "case when {str} like '%canary%' then {str} else '1' end"
_MYSQL_TRAPS = [
    "exp(1000 * ({int} = 900)) > 0",
    "{int} + 9223372034707292161 > 0",
    f"'a' regexp concat({_CANARY}, if({{str}} like '%canary%', '(', ''))",
]
TRAPS = {
    "postgresql": [f"cast({_CANARY} as integer) > 0", "1 / ({int} - 900) = 0", "{int} + 1 > 0", "{str} like 'can\\'"],
    "duckdb": [f"cast({_CANARY} as integer) > 0", "{int} + 1 > 0", "ln(abs({int} - 900)) > 0"],
    "sqlite": [f"json({_CANARY}) is not null", "abs(-9223372036854775807 - ({int} = 900)) > 0"],
    "mysql": _MYSQL_TRAPS,
    "mariadb": _MYSQL_TRAPS,
}
"""Conditions that fail on withheld values, and on no others."""
_FAULTS = [
    "cast({str} as decimal) > 0",
    "{int} = 'x'",
    "{str} = 1",
    "json_extract('[]', {str}) is null",
    "exp({int} * 100) > 0",
    "1 / ({int} - 2) > 0",
    "abs(-9223372036854775807 - sign({int} - 30)) > 0",
]
"""Conditions that fail on some readable values too, so the plan decides whether, and on which, they fail."""
_MISTAKES = ["credit + 1 > 2", "emial is null", "exists (select 1 from payroll)"]
_JOINED = {"postgresql": "string_agg({}, ',')", "duckdb": "string_agg({}, ',')"}


class Generator:
    """Each query has a total order and cannot fail, so that one answer is the only right one.

    With `probing`, the name of an engine, they are built to show that engine's plan and to trip over withheld values.
    """

    def __init__(self, seed, tables, probing=None):
        self.random, self.tables, self.probing = random.Random(seed), tables, probing
        self.aliases = 0

    def pick(self, *choices):
        """One of the choices, called first if it is a function."""
        choice = self.random.choice(choices)
        return choice() if isinstance(choice, FunctionType) else choice

    def chance(self, probability):
        return self.random.random() < probability

    def query(self):
        self.aliases = 0
        tables = {name: (name, COLUMNS[name]) for name in self.tables}
        if self.probing and self.chance(0.1):
            return self.mistaken(tables)
        kinds = [self.pick(int, int, str) for _ in range(self.random.randint(1, 3))]
        head = ""
        if self.chance(0.2):
            name, body = self.pick("c", "customer", "invoice"), self.pick("product", "supplier", "product")
            inner = {key: value for key, value in tables.items() if key != name} | {name: tables[body]}
            head = f"with {name} (id, label) as ({self.select([int, str], inner, [], 1)}) "
            tables[name] = (name, {"id": int, "label": str})
        body = self.select(kinds, tables, [], 2)
        if self.chance(0.15):
            body += f" {self.pick('union', 'union all', 'except', 'intersect')} {self.select(kinds, tables, [], 1)}"
        order = ", ".join(str(number + 1) for number in range(len(kinds)))
        order = self.pick("", "", " order by 1") if self.probing else f" order by {order}"
        return f"{head}{body}{order} limit {self.pick(2, 50, 50)}"

    def update(self, table):
        self.aliases = 0
        tables = {name: (name, COLUMNS[name]) for name in self.tables}
        columns = [(f"t0.{name}", kind) for name, kind in COLUMNS[table].items()]
        name, kind = self.pick(*list(COLUMNS[table].items())[1:])
        value = self.pick(self.constant(kind), self.column(kind, columns), lambda: self.value(kind, tables, columns, 1))
        conditions = [self.condition(tables, columns, 1) for _ in range(self.pick(1, 2, 2))]
        return f"update {table} as t0 set {name} = {value} where {' and '.join(conditions)}"

    def mistaken(self, tables):
        source, columns = self.source(tables, 0)
        conditions = [self.condition(tables, columns, 0), self.filled(self.pick(*_FAULTS, *_MISTAKES), columns)]
        self.random.shuffle(conditions)
        return f"select * from {source} where {' and '.join(conditions)}"

    def filled(self, condition, columns):
        return condition.format(int=self.column(int, columns), str=self.column(str, columns))

    def select(self, kinds, tables, outer, depth, names=None):
        source, columns = self.source(tables, depth)
        for _ in range(self.pick(0, 0, 1, 1, 2)):
            other, more = self.source(tables, depth)
            on = f"{self.column(int, columns)} = {self.column(int, more)}"
            columns = columns + more
            on += f" and {self.column(int, columns)} = {self.column(int, columns)}" if self.chance(0.2) else ""
            on += f" and {self.condition(tables, columns, 0)}" if self.chance(0.2) else ""
            source += f" {self.pick('join', 'join', 'left join', 'right join')} {other} on {on}"
        conditions = [self.condition(tables, columns + outer, depth) for _ in range(self.pick(0, 1, 1, 2, 3))]
        where = f" where {' and '.join(conditions)}" if conditions else ""
        items, group = [self.value(kind, tables, columns, depth) for kind in kinds], ""
        if self.chance(0.25):
            items = [self.aggregate(kind).format(self.column(kind, columns)) for kind in kinds]
            group = f" group by {self.column(self.pick(int, str), columns)}" if self.chance(0.6) else ""
        items = [f"{item} as {name}" for item, name in zip(items, names, strict=True)] if names else items
        return f"select {self.pick('', '', '', 'distinct ')}{', '.join(items)} from {source}{where}{group}"

    def aggregate(self, kind):
        if self.probing and kind is str and self.chance(0.5):
            return f"substr({_JOINED.get(self.probing, 'group_concat({})')}, 1, 40)"
        return self.pick("max({})", "min({})", *["count({})"] * (kind is int))

    def source(self, tables, depth):
        self.aliases += 1
        alias = f"t{self.aliases}"
        if depth and self.chance(0.15):
            inner = self.select([int, str], tables, [], depth - 1, ["a", "b"])
            text, columns = f"({inner}{self.pick('', ' limit 3') if self.probing else ''})", {"a": int, "b": str}
        else:
            text, columns = self.pick(*tables.values())
        return f"{text} {self.pick('', 'as ')}{alias}", [(f"{alias}.{name}", kind) for name, kind in columns.items()]

    def column(self, kind, columns):
        return self.pick(*(name for name, its in columns if its is kind))

    def constant(self, kind):
        return self.pick(*(_NUMBERS if kind is int else _TEXTS))

    def value(self, kind, tables, columns, depth):
        column = self.column(kind, columns)
        if self.chance(0.7):
            return column
        if self.probing and kind is int and self.chance(0.15):
            return "row_number() over ()"
        if depth and self.chance(0.3):
            source, own = self.source(tables, 0)
            return (
                f"(select max({self.column(kind, own)}) from {source} where {self.condition(tables, own + columns, 0)})"
            )
        return self.pick(
            f"coalesce({column}, {self.constant(kind)})",
            f"length({self.column(str, columns)})" if kind is int else f"upper(substr({column}, 1, 2))",
            lambda: f"case when {self.condition(tables, columns, 0)} then {column} end",
        )

    def condition(self, tables, columns, depth):
        kind = self.pick(int, int, str)
        column, constant = self.column(kind, columns), self.constant(kind)
        if self.probing and self.chance(0.25):
            return self.filled(self.pick(*self.pick(TRAPS[self.probing], TRAPS[self.probing], _FAULTS)), columns)
        if depth and self.chance(0.25):
            inner = self.select([kind], tables, columns, depth - 1)
            return self.pick(f"{column} in ({inner})", f"exists ({inner})", f"not exists ({inner})")
        return self.pick(
            f"{column} = {constant}",
            f"{column} {self.pick('<', '>=', '<>')} {constant}",
            f"{constant} {self.pick('<', '>', '=')} {column}",
            f"{column} in ({constant}, {self.constant(kind)})",
            f"{column} {self.pick('', 'not ')}between {constant} and {self.constant(kind)}",
            f"{column} is {self.pick('', 'not ')}null",
            f"{column} = {self.column(kind, columns)}",
            f"{self.column(str, columns)} like {self.pick(*map(repr, ['a%', '%canary%', '_']))}",
            lambda: f"not {self.condition(tables, columns, 0)}",
            lambda: f"({self.condition(tables, columns, 0)} or {self.condition(tables, columns, 0)})",
            lambda: f"{self.condition(tables, columns, 0)} or {self.condition(tables, columns, 0)}",
        )
