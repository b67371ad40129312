import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import SecretStr

from spanway.errors import ConfigError
from spanway.policy.secret import load_secret
from spanway.redaction import scrub


@pytest.fixture(autouse=True)
def kept(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    return tmp_path / "spanway/secret"


def test_a_configured_secret_is_used_and_not_written_down(kept):
    assert load_secret(SecretStr("s" * 32)) == b"s" * 32
    assert not kept.parent.exists()


def test_those_who_start_together_agree_on_one_private_secret(kept):
    with ThreadPoolExecutor(16) as pool:
        (secret,) = set(pool.map(load_secret, [None] * 16))
    assert kept.read_bytes() == secret == load_secret(None)
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600
    assert list(kept.parent.iterdir()) == [kept]
    assert scrub(secret.decode()) == "***"


def test_an_editor_may_add_a_mark_and_a_line_ending(kept):
    secret = load_secret(None)
    kept.write_bytes(b"\xef\xbb\xbf" + secret + b"\r\n")
    assert load_secret(None) == secret


def test_a_damaged_secret_is_not_quietly_replaced(kept):
    load_secret(None)
    kept.write_text("")
    with pytest.raises(ConfigError, match="damaged"):
        load_secret(None)


def test_without_a_folder_to_keep_it_in_it_lasts_for_the_process(kept, caplog):
    kept.parent.touch()
    assert load_secret(None) == load_secret(None)
    assert "Cannot keep a secret" in caplog.text
