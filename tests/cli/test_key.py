import yaml

from spanway.config.auth import KeySettings
from tests.harness import cli


def test_a_new_key_comes_with_its_hash():
    made, other = (yaml.safe_load(cli("key").stdout) for _ in range(2))
    assert KeySettings(name="a", key=made["key"]).digest == KeySettings(name="a", key_sha256=made["key_sha256"]).digest
    assert made["key"] != other["key"]
