"""When a request is sent again, and after how long."""

import random
import time
from email.utils import mktime_tz, parsedate_tz

from spanway_adapters.openapi.http.messages import BrokenError, Reply
from spanway_adapters.openapi.request.plan import Request

ATTEMPTS = 3
_FIRST_PAUSE = 0.2
_PASSING = {429, 502, 503, 504}
_TURNED_AWAY = {429, 503}
"""After a 502 or a 504 the API may have carried the request out."""


def pause(request: Request, outcome: Reply | BrokenError, attempt: int) -> float | None:
    """Seconds to wait before the next attempt; None if there must not be one."""
    if attempt >= ATTEMPTS or not _repeatable(request, outcome):
        return None
    asked = retry_after(outcome) if isinstance(outcome, Reply) else None
    backoff: float = _FIRST_PAUSE * 3 ** (attempt - 1) * random.uniform(0.5, 1)
    return max(backoff, asked or 0)


def _repeatable(request: Request, outcome: Reply | BrokenError) -> bool:
    """A read always is. A PUT or a DELETE is when it cannot have been carried out, and no other write ever."""
    if request.writes and request.method not in ("PUT", "DELETE"):
        return False
    if isinstance(outcome, BrokenError):
        return not outcome.lasting and not (request.writes and outcome.sent)
    return outcome.status in (_TURNED_AWAY if request.writes else _PASSING)


def retry_after(reply: Reply) -> int | None:
    text = reply.headers.get("retry-after", "").strip()
    if (seconds := text.partition(".")[0]).isdecimal():
        return int(seconds[:10])
    try:
        date = parsedate_tz(text)
        return max(0, round(mktime_tz(date) - time.time())) if date else None
    except (ValueError, OverflowError):
        return None
