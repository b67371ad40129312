"""SQLite takes a "word" for a string if it finds no column of that name, which it never does with a `word`."""

import re

_TOKEN = re.compile(r"""--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*'|`[^`]*`|\[[^]]*]|(?:"[^"]*")+|[\w$]+""", re.DOTALL)


def strict_query(create_view: str) -> str:
    """The view's SELECT in a form that fails if it has such a string."""
    start = next((match.end() for match in _TOKEN.finditer(create_view) if match[0].lower() == "as"), 0)
    return _TOKEN.sub(_backticked, create_view[start:])


def _backticked(match: re.Match[str]) -> str:
    token = match[0]
    return "`" + token[1:-1].replace('""', '"').replace("`", "``") + "`" if token[0] == '"' else token
