import asyncio
import threading

import pytest

from spanway.abandoning import AbandonedError, in_thread
from spanway.config.sources import Mask
from spanway.policy.masking import mask_result
from spanway.results import Json, Result, Text
from spanway.shaping.budget import fit
from spanway.shaping.selection import Selection
from tests.harness import until

ITEMS = [{"id": n} for n in range(500)]
DETECT = Mask(detect=("email",))


@pytest.mark.parametrize(
    "work",
    [
        lambda: mask_result(Result(Json(ITEMS)), DETECT),
        lambda: mask_result(Result(Text("some words\n" * 20_000)), DETECT),
        lambda: fit(ITEMS, 256),
        lambda: Selection("[].id").apply(ITEMS, 5000),
    ],
    ids=["masking JSON", "masking text", "cutting", "selecting"],
)
async def test_work_stops_once_its_call_is_cancelled(work):
    started, cancelled, endings = threading.Event(), threading.Event(), []

    def held_back():
        started.set()
        cancelled.wait(60)
        try:
            work()
            endings.append("finished")
        except AbandonedError:
            endings.append("stopped")

    call = asyncio.create_task(in_thread(held_back))
    await until(started.is_set)
    call.cancel()
    await asyncio.wait([call])
    cancelled.set()
    assert await until(lambda: endings) == ["stopped"]
    assert await in_thread(work)
