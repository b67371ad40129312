"""The statements besides queries that only ask about the schema or a setting, each matched whole."""

import re

from spanway_adapters.sql.guard.grammars import Grammar
from spanway_adapters.sql.guard.outline import Tokens

_NAME = r"\w+(?: \. \w+)?"
_LISTS = "tables|columns|fields|index|indexes|keys|databases|schemas|table status|variables"
_PRAGMAS = "table_info|table_xinfo|table_list|index_list|index_info|index_xinfo|foreign_key_list|database_list"
_FORMS = {
    "postgres": rf"show (?:{_NAME}|time zone)",
    "mysql": (
        rf"show (?:full )?(?:{_LISTS})(?: (?:from|in) {_NAME}){{0,2}}(?: like string)?"
        rf"|(?:show create table|show create view|describe|desc) {_NAME}"
    ),
    "sqlite": rf"pragma (?:main \. )?(?:{_PRAGMAS})(?: \( \w+ \))?",
    "duckdb": r"show (?:all tables|tables|databases)",
}


def is_inquiry(tokens: Tokens, grammar: Grammar) -> bool:
    if grammar.dialect not in _FORMS:
        return False
    spelt = (token.text.lower() if token.kind in ("word", "symbol") else token.kind for token in tokens)
    return bool(re.fullmatch(_FORMS[grammar.dialect], " ".join(spelt)))
