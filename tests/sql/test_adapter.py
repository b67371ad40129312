"""Opening a source: addresses, logins, mistakes, and what `check` says."""

import asyncio
import contextlib
import shutil
import sys

import pytest

from spanway.adapter import CallError, ConfigError, Credential, Grant, Source
from spanway_adapters.sql import plugin
from tests.harness import bridge
from tests.servers.databases import PASSWORD, SERVERS
from tests.servers.programs import free_port

TABLE = ("create table t (id integer primary key, email varchar(40))", "insert into t values (1, 'a')")


@contextlib.asynccontextmanager
async def opened(database, folder=None, **settings):
    adapter = plugin.open(Source("db", plugin.settings(database=database, **settings), *filter(None, [folder])))
    try:
        await adapter.discover()
        yield adapter
    finally:
        await adapter.aclose()


async def refusal(kind, database, **settings):
    with pytest.raises(kind) as raised:
        async with opened(database, **settings):
            pass
    return raised.value


def account(database, role, rights):
    name, password = f"{role}_{database.name}", "p@ss:/word#1"
    if database.engine.name == "postgresql":
        database.run(f"create user {name} password '{password}'", f"grant {rights} on t to {name}")
    else:
        user = f"{name}@'127.0.0.1'"
        database.run(f"create user {user} identified by '{password}'", f"grant {rights} on t to {user}")
    return {"username": name, "password": password}


@pytest.mark.engines("sqlite", "duckdb")
async def test_a_file_is_known_by_its_content_whatever_its_name(engine, tmp_path):
    path = shutil.copy(engine.create(*TABLE).url.partition(":///")[2], tmp_path / "my shop #1 100%.db")
    assert plugin.recognises(str(path))
    async with opened(path.name, tmp_path) as adapter:
        assert (await adapter.discover()).title.lower().startswith(engine.name)


@pytest.mark.parametrize("source", ["https://127.0.0.1/openapi.json", "openapi.yaml", "file:///spec.json"])
def test_a_document_is_not_taken_for_a_database(source):
    assert not plugin.recognises(source)


@pytest.mark.parametrize("spelling", ["{}/missing.db", "sqlite:///{}/missing.db", "duckdb:///{}/missing.duckdb"])
async def test_a_missing_file_is_named_and_not_created(spelling, tmp_path):
    assert "missing." in (await refusal(ConfigError, spelling.format(tmp_path), writes="allow")).message
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["notes.db", "notes.duckdb", "notes.txt"])
async def test_a_file_that_is_no_database_is_a_mistake(name, tmp_path):
    (tmp_path / name).write_text("These are notes, and no database. " * 20)
    assert name in (await refusal(ConfigError, str(tmp_path / name))).message


@pytest.mark.parametrize(
    "url", ["sqlite://", "sqlite:///:memory:", "postgresql://me:hun@ter2@127.0.0.1:1/x", "mysql://me:ter2/x"]
)
async def test_a_bad_url_is_explained_without_its_password(url):
    error = await refusal(ConfigError, url)
    assert error.hint
    assert "ter2" not in str(error)


async def test_a_missing_extra_is_named_with_its_install_command(tmp_path, monkeypatch):
    (tmp_path / "x.duckdb").write_bytes(bytes(8) + b"DUCK")
    for name in [name for name in sys.modules if name.startswith("spanway_adapters.sql.dialects.duckdb")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert "pip install 'spanway[duckdb]'" in (await refusal(ConfigError, str(tmp_path / "x.duckdb"))).hint


@pytest.mark.parametrize("scheme", ["postgres", "mysql"])
async def test_a_server_that_is_down_is_named_and_its_password_is_not(scheme):
    port = free_port()
    error = await refusal(CallError, f"{scheme}://me:pw1@127.0.0.1:{port}/shop")
    assert (error.code, str(port) in error.message, "pw1" in str(error)) == ("unavailable", True, False)


@pytest.mark.engines(*SERVERS)
async def test_a_wrong_password_is_told_from_a_server_that_is_down(engine):
    error = await refusal(CallError, engine.create().url.replace(PASSWORD, "pw1"))
    assert "refused the login" in error.message
    assert "pw1" not in str(error)


@pytest.mark.engines("sqlite", "postgresql")
async def test_a_credential_that_does_not_suit_is_a_mistake(engine):
    assert (await refusal(ConfigError, engine.create().url, credential={"bearer": "t0ken"})).at == ("credential",)


@pytest.mark.engines(*SERVERS)
async def test_tls_is_never_quietly_dropped(engine, tmp_path):
    (tmp_path / "ca.pem").write_text("no certificate")
    off = "?sslmode=disable" if engine.name == "postgresql" else "?ssl_disabled=true"
    error = await refusal(CallError, engine.create().url + off, tls={"ca": str(tmp_path / "ca.pem")})
    assert error.code == "unavailable"


@pytest.mark.engines(*SERVERS)
async def test_each_credential_has_its_own_connections(engine):
    database = engine.create(*TABLE)
    reader, writer, desk = (account(database, *one) for one in (("r", "select"), ("w", "insert"), ("d", "select")))
    source = {"database": database.url, "writes": "allow", "credential": reader, "write_credential": writer}
    config = {"sources": {"db": source}, "roles": {"all": {"sources": {"db": {}}}}}
    config["roles"]["desk"] = {"sources": {"db": {"credential": desk}}}

    async def users(client):
        answers = await asyncio.gather(*(client.data("db_query", sql="select current_user") for _ in range(10)))
        return {answer["rows"][0][0].partition("@")[0] for answer in answers}

    async with bridge(config, role="all") as client:
        assert await client.data("db_insert_t", rows=[{"id": 2}]) == {"affected": 1}
        assert await users(client) == {reader["username"]}
    async with bridge(config, role="desk") as client:
        assert await users(client) == {desk["username"]}
        assert (await client.error("db_insert_t", rows=[{"id": 3}]))["code"] == "denied"


@pytest.mark.engines(*SERVERS)
async def test_check_warns_of_an_account_that_can_do_more_than_the_policy(engine):
    database = engine.create(*TABLE)
    reader, writer = (
        Credential(**account(database, "r", "select")),
        Credential(**account(database, "w", "select, update")),
    )

    async def warnings(grant, credential):
        return [found.message for found in await adapter.check(grant, credential) if found.kind == "warning"]

    async with opened(database.url) as adapter:
        assert await warnings(Grant(), reader) == []
        assert await warnings(Grant(writes="allow"), writer) == []
        assert "can write to" in (await warnings(Grant(), writer))[0]
        assert await adapter.maskable() == {"columns": ["t.id", "t.email"]}


@pytest.mark.engines(*SERVERS)
async def test_an_account_with_rights_to_some_columns_reads_those(engine, serving):
    database = engine.create(*TABLE)
    async with serving(database, credential=account(database, "c", "select (email)")) as client:
        assert await client.data("db_read_t") == {"columns": ["email"], "rows": [["a"]]}


@pytest.mark.engines("mysql", "mariadb")
async def test_a_url_without_a_database_qualifies_every_table(engine):
    database = engine.create(*TABLE)
    async with bridge({"sources": {"db": {"database": database.url.rpartition("/")[0]}}}) as client:
        assert (await client.data(f"db_read_{database.name}_t"))["rows"] == [[1, "a"]]
