import json

import pytest

from spanway.config import loading
from spanway.errors import ConfigError
from spanway.onboarding.checkup import check_up
from tests.harness import cli
from tests.servers.programs import free_port


async def remarks(folder, kind, **config):
    found = await check_up(loading.from_mapping(config, folder), lambda _: None)
    return {remark.subject: remark.message for remark in found if remark.kind == kind}


@pytest.fixture
def many(tmp_path):
    """A source of 50 operations."""
    paths = {f"/{n}": {"get": {"operationId": f"get{n}", "responses": {"200": {"description": ""}}}} for n in range(50)}
    document = {"openapi": "3.1.0", "info": {"title": "Many", "version": "1"}, "paths": paths}
    (tmp_path / "many.json").write_text(json.dumps(document))
    return {"openapi": "many.json", "base_url": f"http://127.0.0.1:{free_port()}"}


def test_the_demo_passes_and_is_left_as_it_was(shop):
    before = (shop / "shop.db").read_bytes()
    done = cli("check", "--config", shop / "spanway.yaml", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (0, True), report
    assert {"source", "tools", "audit"} <= {one["subject"] for one in report["findings"] if one["kind"] == "ok"}
    assert "masks" not in {one["subject"] for one in report["findings"]}
    assert (shop / "shop.db").read_bytes() == before


def test_a_database_that_is_down_fails_without_its_password():
    done = cli("check", f"postgresql://me:hunter2@127.0.0.1:{free_port()}/shop")
    assert done.returncode == 1
    assert "failed\tdb\tconnection" in done.stdout
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("narrowing", "warned"),
    [({}, True), ({"mask": {"columns": ["*.EMAIL"]}}, False), ({"exclude": ["customer"]}, False)],
)
async def test_personal_data_that_some_role_would_see_is_named(shop, narrowing, warned):
    roles = {"narrow": {"sources": {"db": {"include": ["product"]}}}, "other": {"sources": {"db": narrowing}}}
    warnings = await remarks(shop, "warning", sources={"db": {"database": "shop.db"}}, roles=roles)
    assert ("customer.email" in warnings.get("masks", "")) == warned


def test_what_holds_for_a_source_is_not_repeated_for_each_role(shop):
    source = {"database": "shop.db", "row_rules": {"customer": "id = 1"}}
    config = {"sources": {"db": source}, "roles": {"desk": {"sources": {"db": {"exclude": ["product"]}}}}}
    (shop / "roles.yaml").write_text(json.dumps(config, indent=1))
    assert cli("check", "--config", shop / "roles.yaml").stdout.count("foreign key to customer") == 1


async def test_a_list_that_is_too_long_for_common_clients_is_a_warning(tmp_path, many):
    assert "50 tools" in (await remarks(tmp_path, "warning", sources={"api": many}, mode="direct"))["tools"]
    assert "search finds all 50" in (await remarks(tmp_path, "ok", sources={"api": many}))["tools"]


async def test_a_pin_that_matches_nothing_is_a_warning(tmp_path, many):
    assert "api_get7" in (await remarks(tmp_path, "warning", sources={"api": many}, pin=["api_gte7"]))["pin"]


async def test_a_certificate_that_would_stop_the_server_is_a_mistake(tmp_path, many):
    with pytest.raises(ConfigError, match="TLS"):
        await remarks(tmp_path, "ok", sources={"api": many}, http={"tls": {"cert": "missing.pem"}})


async def test_a_source_that_no_role_names_is_a_warning(shop):
    warnings = await remarks(shop, "warning", sources={"db": {"database": "shop.db"}}, roles={"monitor": {}})
    assert "nobody can use it" in warnings["roles"]


async def test_each_service_that_is_down_is_a_failure_of_its_own(shop):
    closed = f"127.0.0.1:{free_port()}"
    failures = await remarks(
        shop,
        "failed",
        sources={"db": {"database": "shop.db"}},
        audit={"url": f"postgresql://me@{closed}/audit"},
        state=f"redis://{closed}",
        secret="s" * 32,
        auth={"jwt": {"issuer": f"http://{closed}", "audience": "spanway"}},
    )
    assert failures.keys() == {"audit", "state", "auth"}
