"""The statements besides queries that only ask about the schema or a setting, each matched whole."""

import re

from spanway_adapters.sql.guard.grammars import Grammar
from spanway_adapters.sql.guard.outline import Tokens

_NAME = r"\w+(?: \. \w+)?"
_SETTINGS = "(?:global |session )?(?:variables|status)"
_LISTS = f"tables|columns|fields|index|indexes|keys|databases|schemas|table status|triggers|{_SETTINGS}"
_PRAGMAS = "table_info|table_xinfo|table_list|index_list|index_info|index_xinfo|foreign_key_list"
_VALUES = "database_list|compile_options|encoding|foreign_keys|page_count|page_size|user_version"
_FORMS = {
    "postgres": rf"show (?:{_NAME}|time zone|transaction isolation level)",
    "mysql": (
        rf"show (?:full )?(?:{_LISTS})(?: (?:from|in) {_NAME}){{0,2}}(?: like string)?"
        rf"|(?:show create table|show create view|describe|desc) {_NAME}"
    ),
    "sqlite": rf"pragma (?:main \. )?(?:{_VALUES}|(?:{_PRAGMAS})(?: \( \w+ \)| = \w+)?)",
    "duckdb": rf"show (?:all tables|{_NAME})|pragma (?:show_tables|table_info \( \w+ \))",
}


def is_inquiry(tokens: Tokens, grammar: Grammar) -> bool:
    if grammar.dialect not in _FORMS:
        return False
    spelt = (token.text.lower() if token.kind in ("word", "symbol") else token.kind for token in tokens)
    return bool(re.fullmatch(_FORMS[grammar.dialect], " ".join(spelt)))
