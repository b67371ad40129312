"""Budgets, masks and `next` through a real client, against an API on a socket and a database."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.harness import bridge
from tests.openapi.backend import INTEGER, Backend, document, operation, parameter, saved, serving

USERS = [{"id": n, "email": f"user{n:02}@example.com", "about": "é" * 60} for n in range(35)]
SMALL = {"result_bytes": 700}


def answer(exchange):
    query = exchange.seen.query
    start = int(query.get("offset", 0)) + sum(user["email"] <= query.get("cursor", "") for user in USERS)
    page, more = USERS[start : start + 10], start + 10 < len(USERS)
    if exchange.seen.path == "/offset":
        exchange.reply({"items": page, "total": len(USERS), "offset": start, "limit": 10})
    else:
        exchange.reply({"items": page, "next_cursor": page[-1]["email"] if more else None})


@pytest.fixture
def users(tmp_path):
    routes = {
        "GET /offset": operation(
            parameter("offset", schema=INTEGER), parameter("limit", schema=INTEGER), name="offset"
        ),
        "GET /cursor": operation(parameter("cursor"), name="cursor"),
    }
    with Backend() as api:
        api.answer = answer
        yield lambda **settings: serving(saved(tmp_path, document(routes)), base_url=api.url, **settings)


async def followed(client, tool, **arguments):
    replies = [await client.call(tool, **arguments)]
    while "next" in replies[-1].notices:
        assert len(replies) < 100
        replies.append(await client.call(tool, **replies[-1].notices["next"]))
    assert max(len(reply.text.encode()) for reply in replies) <= SMALL["result_bytes"]
    return replies


@pytest.mark.parametrize("tool", ["api_offset", "api_cursor"])
async def test_next_gives_every_item_of_pages_that_were_cut(users, tool):
    async with users(limits=SMALL) as client:
        plain = await followed(client, tool)
        selected = await followed(client, tool, _pages=3, _select="items[].about")
    assert [user for reply in plain for user in reply.data["items"]] == USERS
    assert [about for reply in selected for about in reply.data] == [user["about"] for user in USERS]


async def test_a_masked_value_that_is_the_cursor_never_shows(users):
    async with users(limits=SMALL, mask={"detect": ["email"]}) as client:
        replies = await followed(client, "api_cursor")
    assert [user["id"] for reply in replies for user in reply.data["items"]] == list(range(35))
    assert "example.com" not in json.dumps([block.text for reply in replies for block in reply.blocks])


async def test_next_gives_every_row_of_a_table_that_was_cut(tmp_path):
    with closing(sqlite3.connect(tmp_path / "users.db")) as database, database:
        database.execute("create table users (id integer primary key, email, about)")
        database.executemany("insert into users values (:id, :email, :about)", USERS)
    source = {"database": f"sqlite:///{tmp_path}/users.db", "limits": SMALL | {"rows": 10}}
    async with bridge({"sources": {"db": source}}) as client:
        replies = await followed(client, "db_read_users")
        query = await client.call("db_query", sql="select * from users")
    assert [row for reply in replies for row in reply.data["rows"]] == [list(user.values()) for user in USERS]
    assert query.data == replies[0].data
    assert "rows 1-4" in query.notices["truncated"]
