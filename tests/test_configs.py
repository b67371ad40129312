"""The files in configs/, run against the demo's shop. No container engine is needed, so no image is built."""

import json
import re

import httpx
import pytest
import yaml

from spanway.config.models import Http
from spanway.demo.shop import open_shop
from spanway.onboarding.sources import variables_in
from tests.harness import bridge, cli, listen
from tests.servers.databases import running_engine
from tests.servers.locations import CHECKOUT
from tests.servers.redis import running_redis

CONFIGS = CHECKOUT / "configs"
KEYS = {name: name.lower() * 4 for name in ("ANALYST_KEY", "DESK_JAPAN_KEY", "METRICS_KEY", "SPANWAY_SECRET")}


def documents(name):
    return list(yaml.safe_load_all((CONFIGS / name).read_text()))


POD = documents("kubernetes/spanway.yaml")[0]["spec"]["template"]["spec"]
CONTAINER = POD["containers"][0]
COMPOSED = documents("compose.yaml")[0]["services"]["spanway"]


@pytest.fixture(autouse=True)
def shop(monkeypatch):
    with open_shop() as config:
        folder = config.parent
        variables = {
            "STORE_DOCUMENT": folder / "openapi.yaml",
            "STORE_URL": (folder / "url").read_text(),
            "SALES_DATABASE": folder / "shop.db",
            **dict.fromkeys(("STORE_TOKEN", "STORE_READ_TOKEN", "STORE_WRITE_TOKEN"), (folder / "token").read_text()),
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        yield


async def test_the_config_for_an_api():
    async with bridge(CONFIGS / "api.yaml") as client:
        assert list(await client.tools()) == ["store_listProducts", "store_getOrder", "store_refundOrder"]
        assert (await client.data("store_getOrder", id=101))["customer"]["email"] == "***"


async def test_the_config_for_a_database():
    async with bridge(CONFIGS / "database.yaml") as client:
        assert (await client.data("sales_best_sellers", kind="black"))["rows"][0] == ["Darjeeling First Flush", 5]


async def test_the_config_for_a_team_answers_callers_probes_and_scrapers():
    config = CONFIGS / "team.yaml"
    with running_engine("postgresql") as postgres, running_redis() as redis:
        env = KEYS | {"AUDIT_DATABASE": postgres.create().url, "REDIS_URL": redis.url}
        env["PUBLIC_URL"] = "https://mcp.example.com/mcp"
        checked = cli("check", "--config", config, env=env)
        assert checked.returncode == 0, checked.stdout + checked.stderr
        with listen("--config", config, env=env) as server:
            async with server.client(KEYS["DESK_JAPAN_KEY"], {"Host": "mcp.example.com"}) as desk:
                assert (await desk.data("sales_query", sql="select id from purchase"))["rows"] == [[102], [105]]
            async with server.client(KEYS["ANALYST_KEY"]) as analyst:
                assert "store_refundOrder" not in await analyst.tools()
            scraper = {"Host": "spanway.default.svc", "Authorization": f"Bearer {KEYS['METRICS_KEY']}"}
            assert "spanway_calls_total" in httpx.get(f"{server.url}/metrics", headers=scraper).text
            for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
                assert httpx.get(server.url + CONTAINER[probe]["httpGet"]["path"]).status_code == 200
        records = cli("audit", "--config", config, "--json", env=env).stdout.splitlines()
    assert [json.loads(record)["caller"] for record in records] == ["desk-japan"]


def test_every_variable_of_the_team_config_is_supplied():
    needed = set(variables_in(json.dumps(documents("team.yaml"))))
    listed = set(re.findall(r"(?m)^(\w+)=", (CONFIGS / "team.env.example").read_text()))
    assert listed | set(COMPOSED["environment"]) == needed
    assert listed | {variable["name"] for variable in CONTAINER["env"]} == needed


def test_the_manifests_fit_the_image():
    command = json.loads(re.search(r"(?m)^CMD (.*)", (CONFIGS / "Dockerfile").read_text())[1])
    file, port = command[command.index("--config") + 1], command[command.index("--http") + 1].split(":")[1]
    assert COMPOSED["volumes"] == [f"./team.yaml:{file}:ro"]
    assert COMPOSED["ports"][0].endswith(f":{port}")
    mounted = documents("kustomization.yaml")[0]["configMapGenerator"][0]["files"][0].partition("=")[0]
    assert f"{CONTAINER['volumeMounts'][0]['mountPath']}/{mounted}" == file
    assert CONTAINER["ports"][0]["containerPort"] == int(port)
    pause = int(CONTAINER["lifecycle"]["preStop"]["exec"]["command"][1])
    assert POD["terminationGracePeriodSeconds"] > pause + Http().drain
