"""The shape in which rows travel: `{"columns": [...], "rows": [[...]]}`."""

from typing import Any


def is_table(value: Any) -> bool:
    if not isinstance(value, dict) or "columns" not in value:
        return False
    columns, rows = value["columns"], value.get("rows")
    return (
        isinstance(columns, list | tuple)
        and isinstance(rows, list | tuple)
        and all(isinstance(name, str) for name in columns)
        and all(isinstance(row, list | tuple) and len(row) == len(columns) for row in rows)
    )
