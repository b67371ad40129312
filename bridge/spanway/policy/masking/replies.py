"""Masks results, errors and the values that the audit keeps."""

from collections.abc import Mapping
from typing import Any

from spanway.config.sources import Mask
from spanway.echoes import HIDDEN
from spanway.errors import CallError
from spanway.policy.masking.formats import mask_text
from spanway.policy.masking.masker import Masker
from spanway.results import Binary, Json, Result, Text


def applies(mask: Mask) -> bool:
    return bool(mask.fields or mask.detect)


def mask_result(result: Result, mask: Mask) -> Result:
    """Raises CallError for a reply that cannot be masked. The page is left as it is: its arguments must be sealed."""
    if not applies(mask):
        return result
    masker = Masker(mask)
    try:
        content = _content(result.content, masker)
    except (ValueError, RecursionError):
        kind = "deeply nested JSON" if isinstance(result.content, Json) else result.content.media_type[:100]
        raise CallError(
            "denied",
            f"The reply was withheld: this source masks personal data, and this reply ({kind}) cannot be masked.",
            "Use an operation that answers in JSON.",
        ) from None
    return Result(content, _notices(result.notices, masker), result.page)


def mask_error(error: CallError, mask: Mask) -> CallError:
    if not applies(mask):
        return error
    masker = Masker(mask)
    details = {name: _detail(name, value, masker) for name, value in error.details.items()}
    message, hint = masker.remark(error.message), masker.remark(error.hint)
    return CallError(error.code, message, hint, uncertain=error.uncertain, **details)


def mask_value(value: Any, mask: Mask) -> Any:
    """For arguments, URLs and SQL. In a string, a field is found as a query parameter or in JSON or XML."""
    if not applies(mask):
        return value
    try:
        return Masker(mask).value(dict(value) if isinstance(value, Mapping) else value)
    except (ValueError, RecursionError):
        return HIDDEN


def mask_call(arguments: Any, statement: str | None, mask: Mask) -> tuple[Any, str | None]:
    """For the audit. A masked argument is also struck from the statement, where it may be part of a path."""
    if not applies(mask):
        return arguments, statement
    masker = Masker(mask)
    shown = _detail("arguments", dict(arguments) if isinstance(arguments, Mapping) else arguments, masker)
    return shown, statement and masker.remark(statement)


def _detail(name: str, value: Any, masker: Masker) -> Any:
    try:
        return mask_text(value, "", masker) if name == "body" and isinstance(value, str) else masker.value(value)
    except (ValueError, RecursionError):
        return HIDDEN


def _content(content: Json | Text | Binary, masker: Masker) -> Json | Text | Binary:
    if isinstance(content, Json):
        return Json(masker.value(content.value)) if masker.could_change(content.text) else content
    if isinstance(content, Text):
        return Text(mask_text(content.text, content.media_type, masker), content.media_type)
    if content.data:
        raise ValueError("Binary data cannot be read")
    return content


def _notices(notices: Mapping[str, Any], masker: Masker) -> dict[str, Any]:
    masked = {
        name: masker.remark(value) if isinstance(value, str) else masker.value(value) for name, value in notices.items()
    }
    # A count that the adapter copied out of the reply must not outlive a mask on it.
    if "total" in masked and any(word in entry.casefold() for entry in masker.found for word in ("total", "count")):
        del masked["total"]
    if masker.found:
        earlier = notices.get("masked")
        masked["masked"] = sorted(masker.found.union(earlier if isinstance(earlier, list | tuple) else ()))
    return masked
