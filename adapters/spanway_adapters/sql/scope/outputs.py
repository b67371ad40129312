"""What a SELECT list says, as far as replacing a table could change its meaning."""

from collections.abc import Iterator

from spanway_adapters.sql.guard.grammars import Grammar
from spanway_adapters.sql.guard.outline import Block, TableUse, Tokens
from spanway_adapters.sql.guard.template import Editor
from spanway_adapters.sql.guard.tokens import at, dotted, split, walk
from spanway_adapters.sql.scope.comparisons import Comparisons, Place
from spanway_adapters.sql.scope.expressions import ENDS_A_VALUE, lacks_alias

_LONGEST_LABEL = 60


def label_results(editor: Editor, grammar: Grammar) -> None:
    """Names a column that holds a sub-select after the caller's text, where the engine would name it after ours."""
    unchanged = Editor(editor.outline)
    tables = {use.parts[0] for use in editor.outline.tables}
    for block in editor.outline.blocks:
        labels = set()
        for number, item in enumerate(split(block.clauses.get("select", ())), 1):
            if not tables.isdisjoint(walk(item)) and lacks_alias(item):
                text = "".join(part if isinstance(part, str) else "?" for part in unchanged.text(item))
                label = " ".join(text.split())[:_LONGEST_LABEL].strip()
                label += f" {number}" if label in labels else ""  # MySQL wants no twins in a sub-select.
                labels.add(label)
                editor.after[item[-1].last].append(f" AS {grammar.quoted(label)}")


def grouped_columns(block: Block, comparisons: Comparisons) -> list[Place]:
    """The columns that GROUP BY names, directly or by the number or alias of a result column."""
    if "group" not in block.clauses:
        return []
    results: dict[str, list[Place]] = {}
    for number, (name, places) in enumerate(_results(block, comparisons), 1):
        results[str(number)] = results[name] = places
    grouped = []
    clause = block.clauses["group"]
    for key in _keys(clause[at(clause, 0).keyword in ("all", "distinct") :]):
        result = results.get(key[0].name or key[0].text or "?", []) if len(key) == 1 else []
        grouped += comparisons.places(key, block) or result
    return grouped


def _keys(clause: Tokens) -> Iterator[Tokens]:
    for key in split(clause):
        yield from _keys(key[0].inside) if len(key) == 1 and key[0].keyword == "(" else [key]


def selects_whole_row(block: Block, use: TableUse) -> bool:
    """As in `to_json(c)` and `row_to_json(c.*)`."""
    tokens = list(walk(block.clauses.get("select", ())))
    return any(
        token.name == use.handle.name
        and not (at(tokens, position + 1).keyword == "." and at(tokens, position + 2).name)
        for position, token in enumerate(tokens)
    )


def _results(block: Block, comparisons: Comparisons) -> Iterator[tuple[str, list[Place]]]:
    """The name of each result column, and the table's column that it is, if it is one."""
    for item in filter(None, split(block.clauses.get("select", ()))):
        if item[-1].keyword != "*":
            length = max(2 * len(dotted(item)) - 1, 0)
            alias = item[length + (at(item, length).keyword == "as") :]
            is_column = len(alias) < 2 and all(each.name and each.keyword not in ENDS_A_VALUE for each in alias)
            yield item[-1].name, comparisons.places(item[:length], block) if is_column else []
            continue
        for use in block.tables:
            if use in comparisons.relations and (len(item) == 1 or use.handle.name == item[0].name):
                yield from ((column.name, [(use, column)]) for column in comparisons.relations[use].columns)
