"""Makes writes wait for each other where the engine would let two at once get round a row rule."""

import asyncio
from weakref import WeakValueDictionary

from spanway.adapter import Context
from spanway_adapters.sql.gate import Gate

_LOCKS: WeakValueDictionary[tuple[object, ...], asyncio.Lock] = WeakValueDictionary()
"""For the whole process, since several sources can name one database."""


def turn(gate: Gate, context: Context) -> asyncio.Lock:
    """What a write must hold. Where it need not wait, that is a lock of its own."""
    queue, url = gate.restrictions.fence.write_queue, gate.dialect.url
    if not queue or not context.grant.row_rules:
        return asyncio.Lock()
    key = (url.host, url.port, url.database, context.caller.name if queue == "caller" else None)
    return _LOCKS.setdefault(key, asyncio.Lock())
