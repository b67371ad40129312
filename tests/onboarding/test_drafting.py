import re
import sqlite3
from contextlib import closing

import pytest
import yaml

from spanway.config import loading
from spanway.onboarding.drafting import draft
from tests.harness import bridge, cli
from tests.servers.programs import free_port


async def test_the_config_serves_both_sources_masked_and_holds_no_secret(shop, monkeypatch):
    token = (shop / "token").read_text()
    flags = ["--base-url", (shop / "url").read_text(), "--header", f"Authorization: Bearer {token}"]
    (file := shop / "elsewhere" / "team.yaml").parent.mkdir()
    done = cli("init", "openapi.yaml", "shop.db", *flags, "--config", file, cwd=shop)
    assert "API_TOKEN" in done.stdout, done.stderr
    assert token not in file.read_text() + done.stdout
    monkeypatch.setenv("API_TOKEN", token)
    async with bridge(file) as client:
        assert (await client.data("api_getOrder", id=101))["customer"] == {"name": "Ines Duarte", "email": "***"}
        assert (await client.data("shop_query", sql="select email from customer limit 1"))["rows"] == [["***"]]
        assert "api_refundOrder" not in await client.tools()


async def test_odd_names_survive_and_a_common_column_is_written_once(tmp_path):
    with closing(sqlite3.connect(tmp_path / "no.db")) as database:
        database.executescript("".join(f"create table t{n} (email);" for n in range(5)))
        database.execute('create table "a: #${b} [1]" (phone)')
    file = tmp_path / "spanway.yaml"
    file.write_text((await draft([str(tmp_path / "no.db")], {}, None, file)).text)
    assert sorted(yaml.safe_load(file.read_text())["sources"]["no"]["mask"]["columns"])[0] == "*.email"
    async with bridge(file) as client:
        assert (await client.call("no_query", sql='select phone from "a: #${b} [1]"')).notices["masked"]


async def test_the_commented_part_for_a_team_is_a_valid_config(shop, monkeypatch):
    text = (await draft([str(shop / "shop.db")] * 2, {}, "search", file := shop / "team.yaml")).text
    file.write_text(re.sub(r"(?m)^# (?=roles:|auth:|  )", "", text))
    monkeypatch.setenv("FIRST_CALLER_KEY", "k" * 32)
    config = loading.from_file(file).config
    assert (list(config.sources), list(config.roles), config.mode) == (["shop", "shop2"], ["reader"], "search")


def test_a_file_is_replaced_only_by_force(shop):
    before = (shop / "spanway.yaml").read_text()
    assert cli("init", "shop.db", cwd=shop).returncode == 2
    assert (shop / "spanway.yaml").read_text() == before
    assert cli("init", "shop.db", "--force", cwd=shop).returncode == 0
    assert "database: shop.db\n" in (shop / "spanway.yaml").read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        (["missing.db"], 2, "missing.db"),
        (["a.db", "--base-url", "http://127.0.0.1"], 2, "one API"),
        (["postgresql://me@127.0.0.1:PORT/shop"], 1, "127.0.0.1"),
    ],
)
def test_nothing_is_written_for_a_source_that_cannot_be_opened(tmp_path, arguments, status, says):
    done = cli("init", *(word.replace("PORT", str(free_port())) for word in arguments), cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (status, [])
    assert says in done.stderr
