"""Fifty callers in five roles, all at once, on one server."""

import asyncio
from collections import Counter

import pytest
from mcp import MCPError

from tests.deployment.team import configure, key_entry, key_of, outcome, post, records
from tests.harness import cli, listen, until
from tests.servers.databases import PASSWORD

CALLERS = range(50)
ROLES = [f"team{number}" for number in range(5)]
ROUNDS = 3


def role_of(number):
    return ROLES[number % len(ROLES)]


def rights_of(role):
    """Each role has a table, an API token and a database login of its own. The first also has the admin report."""
    notes = {"credential": {"bearer": f"token-of-{role}"}, "exclude": [] if role == ROLES[0] else ["admin*"]}
    shop = {
        "credential": {"username": role, "password": PASSWORD},
        "exclude": [f"{other}_plans" for other in ROLES if other != role],
        "row_rules": {"orders": "owner = :number"},
        "mask": {"columns": [] if role == ROLES[0] else ["orders.email"]},
    }
    return {"sources": {"notes": notes, "shop": shop}}


@pytest.fixture(scope="module")
def shop(postgres):
    return postgres.create(
        "create table orders (id serial primary key, owner integer, email text)",
        f"insert into orders (owner, email) select n % {len(CALLERS)}, 'a@example.com' from generate_series(1, 100) n",
        *(f"create table {role}_plans (id integer primary key)" for role in ROLES),
        *(f"create role {role} login password '{PASSWORD}' in role pg_read_all_data" for role in ROLES),
        # Shows which login ran a query: each can see the one row that bears its name.
        "create table logins (name text primary key)",
        f"insert into logins select unnest(array{ROLES})",
        "alter table logins enable row level security",
        "create policy own on logins using (name = current_user)",
    )


async def work(server, number, everyone):
    role = role_of(number)
    email = "a@example.com" if role == ROLES[0] else "***"
    async with server.client(key_of(f"caller{number}"), mode="legacy" if number % 2 else "auto") as client:
        await everyone.wait()
        for _ in range(ROUNDS):
            tools = await client.tools()
            assert [name for name in tools if name.endswith("_plans")] == [f"shop_read_{role}_plans"]
            assert ("notes_adminReport" in tools) == (role == ROLES[0])
            assert await client.data("notes_getNote", id=role) == {"path": f"/notes/{role}"}
            assert (await client.data("shop_query", sql="select name from logins"))["rows"] == [[role]]
            by_sql = await client.data("shop_query", sql="select owner, email from orders")
            by_tool = await client.data("shop_read_orders", columns=["owner", "email"])
            assert by_sql["rows"] == by_tool["rows"] == [[number, email]] * 2
        with pytest.raises(MCPError):
            await client.call(f"shop_read_{role_of(number + 1)}_plans")


async def test_nobody_sees_the_tools_rows_or_credentials_of_another(folder, api, shop):
    config = configure(
        folder,
        sources={"notes": api.source(folder), "shop": {"database": shop.url, "limits": {"timeout": 120}}},
        roles={role: rights_of(role) for role in ROLES},
        auth={"keys": [key_entry(f"caller{number}", role_of(number), number=number) for number in CALLERS]},
    )
    api.seen.clear()
    with listen(*config) as server:
        async with server.client(key_of("caller0")) as client:
            await until(lambda: has_both_sources(client), 60)
        everyone = asyncio.Barrier(len(CALLERS))
        async with asyncio.TaskGroup() as group:
            for number in CALLERS:
                group.create_task(work(server, number, everyone))

    requests = Counter((seen.path, seen.bearer, seen.headers.get("cookie")) for seen in api.seen)
    assert requests == {(f"/notes/{role}", f"token-of-{role}", None): ROUNDS * 10 for role in ROLES}
    assert Counter((record["caller"], record["role"], record["verdict"]) for record in records(config)) == {
        (f"caller{number}", role_of(number), verdict): count
        for number in CALLERS
        for verdict, count in (("ok", 4 * ROUNDS), ("denied", 1))
    }
    assert cli("audit", "verify", *config).returncode == 0


async def has_both_sources(client):
    return {"notes_getNote", "shop_query"} <= set(await client.tools())


async def test_a_key_that_is_taken_out_of_the_config_stops_working(tmp_path, api):
    def with_keys(*names):
        keys = [key_entry(name) for name in names]
        return configure(tmp_path, sources={"notes": api.source(tmp_path)}, auth={"keys": keys})

    def read_as(name):
        return post(server.url, key_of(name), "notes_getNote", {"id": "1"})

    with listen(*with_keys("leaver", "stayer")) as server:
        assert outcome(read_as("leaver")) == "ok"
        with_keys("stayer", "joiner")
        await until(lambda: read_as("leaver").status_code == 401)
        assert outcome(read_as("stayer")) == outcome(read_as("joiner")) == "ok"
