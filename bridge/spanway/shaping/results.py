"""The last stage of a call: mask the result, select from it, fit it to the budget and say how to go on."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from spanway import exactjson
from spanway.abandoning import in_thread
from spanway.config.sources import Limits, Mask
from spanway.echoes import HIDDEN
from spanway.errors import CallError
from spanway.policy import masking
from spanway.results import Binary, Json, Result, Text
from spanway.shaping.budget import Cut, fit, fit_text
from spanway.shaping.continuation import Step, after_cuts, next_page, unseen
from spanway.shaping.cursors import Cursors
from spanway.shaping.extras import Shape

MEDIA_FACTOR = 25
"""A model pays for an image or a sound by its extent and not by its bytes, so these may be this much larger."""
_QUICK_TO_MASK = 8_000
_CUTS_TOLD = 4


async def shape(result: Result, request: Shape, limits: Limits, mask: Mask, cursors: Cursors) -> Result:
    """What the caller gets. A write has happened by now, so only a read can fail here."""
    size, masked = _size(result.content), masking.applies(mask)
    if request.selection or request.seen or size > limits.result_bytes or (masked and size > _QUICK_TO_MASK):
        result, step = await in_thread(lambda: _shaped(result, request, limits.result_bytes, mask))
    elif masked:
        result, step = _shaped(result, request, limits.result_bytes, mask)
    else:
        step = next_page(result.page)
    if step is None:
        return result
    return Result(result.content, {**result.notices, "next": step.spelt(request, cursors, masked=masked)})


def _shaped(result: Result, request: Shape, budget: int, mask: Mask) -> tuple[Result, Step | None]:
    try:
        result = masking.mask_result(result, mask)
    except CallError as error:
        if not request.operation.writes:
            raise
        notices = masking.mask_result(Result(Json(None), result.notices), mask).notices
        return Result(Json(HIDDEN), {**notices, "masked": f"The write succeeded. {error.message}"}), None
    try:
        return _fitted(result, request, budget)
    except CallError as error:
        if not request.operation.writes:
            raise
        return _noting(replace(result, content=Json(None)), truncated=f"The write succeeded. {error.message}"), None


def _fitted(result: Result, request: Shape, budget: int) -> tuple[Result, Step | None]:
    content = result.content
    if isinstance(content, Json):
        if request.selection or request.seen or _size(content) > budget:
            return _fitted_json(result, content, request, budget)
        return result, next_page(result.page)
    if "_select" in request.extras:
        result = _noting(result, select="Not applied: the reply is not JSON.")
    if isinstance(content, Text):
        return _fitted_text(result, content, request, budget)
    most = budget * MEDIA_FACTOR if content.media_type.startswith(("image/", "audio/")) else budget
    if _size(content) > most:
        raise CallError(
            "too_large",
            f"The reply is {len(content.data)} bytes of {content.media_type[:100]}, and {most * 3 // 4} is the most.",
            "Ask for a smaller form of it, or for a link to it.",
        )
    return result, None


def _fitted_json(result: Result, content: Json, request: Shape, budget: int) -> tuple[Result, Step | None]:
    # An adapter's own value may hold tuples, decimals and raw JSON, which reading it back turns into plain ones.
    reply = Json(exactjson.loads(content.text))
    value = reply.value
    if request.selection:
        try:
            value = request.selection.apply(value, len(content.text))
        except CallError as error:
            if not request.operation.writes:
                raise
            result = _noting(result, select=f"The write succeeded, and this is its whole reply. {error.message}")
        if value is None and reply.value is not None:
            result = _noting(result, select=f"It matched nothing. The reply is {_sketch(reply.value)}.")
    shown, cuts = fit(unseen(value, request.seen), budget)
    step = after_cuts(cuts, shown, reply, result.page, request)
    if cuts:
        result = _noting(result, truncated=_told(cuts, request, budget, step))
    return replace(result, content=Json(shown)), step


def _fitted_text(result: Result, content: Text, request: Shape, budget: int) -> tuple[Result, Step | None]:
    start = request.seen.get((), 0)
    rest = content.text[start:]
    shown = fit_text(rest, budget)
    result = replace(result, content=replace(content, text=shown))
    if len(shown) == len(rest):
        return result, None
    step = Step(request.again(), {(): start + len(shown)}) if request.repeatable else None
    told = f"Cut to {budget} bytes: characters {start + 1}-{start + len(shown)} of {len(content.text)} are here."
    return _noting(result, truncated=told + (" Call again with `next` for the rest." if step else "")), step


def _told(cuts: Sequence[Cut], request: Shape, budget: int, step: Step | None) -> str:
    """What was left out, and how to get it."""
    parts = [_extent(cut, request.seen) for cut in cuts[:_CUTS_TOLD]]
    if len(cuts) > _CUTS_TOLD:
        parts.append(f"{len(cuts) - _CUTS_TOLD} more parts are cut")
    ways = []
    if step:
        inside_item = any(isinstance(name, int) for cut in cuts for name in cut.path)
        ways.append(f"Call again with `next` for {'what follows' if inside_item else 'the rest'}.")
    if request.operation.writes:
        ways.append("The write succeeded: do not repeat it.")
    elif request.operation.selectable:
        ways.append("A _select of only the members you need fits more.")
    else:
        ways.append("Ask for fewer or shorter values to fit more.")
    return " ".join([f"Cut to {budget} bytes: {'; '.join(parts)}.", *ways])


def _extent(cut: Cut, seen: Mapping[Any, int]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{_quoted(step)}" for step in cut.path)
    where, start = "".join(steps).removeprefix(".")[:200] or "the result", seen.get(cut.path, 0)
    extent = f"{cut.unit} {start + 1}-{start + cut.kept}" if cut.kept else f"no {cut.unit}"
    return f"{where} has {extent} of {start + cut.total}"


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else json.dumps(name, ensure_ascii=False)


def _sketch(value: Any) -> str:
    if isinstance(value, dict):
        return f"an object with {', '.join(map(_quoted, list(value)[:30]))[:400] or 'no members'}"
    if isinstance(value, list):
        first = f", the first of them {_sketch(value[0])}" if value and isinstance(value[0], dict) else ""
        return f"a list of {len(value)} items{first}"
    return "a single value"


def _noting(result: Result, **sentences: str) -> Result:
    """Add notices, after whatever the adapter said under the same name."""
    notices = dict(result.notices)
    for name, sentence in sentences.items():
        earlier = notices.get(name)
        notices[name] = f"{earlier} {sentence}" if isinstance(earlier, str) else sentence
    return replace(result, notices=notices)


def _size(content: Json | Text | Binary) -> int:
    if isinstance(content, Binary):
        return (len(content.data) + 2) // 3 * 4
    text = content.text
    return len(text) if text.isascii() else len(text.encode(errors="replace"))
