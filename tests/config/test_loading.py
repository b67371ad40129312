import json
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanway import redaction
from spanway.config import loading
from spanway.config.expansion import Expansion
from spanway.errors import ConfigError

API = "version: 1\nsources:\n  git:\n    openapi: api.json\n"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "spanway.yaml").write_bytes(text.encode(encoding))
        return loading.from_file(tmp_path / "spanway.yaml").config

    return load


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (API + "    wirtes: allow\n", ["yaml:5:", '"wirtes"', 'mean "writes"']),
        (API + "    limits:\n      timout: 3\n", ["yaml:6:", 'mean "timeout"']),
        (API + "    credential:\n      oauth2: {token_url: x, client_id: y, scope: z}\n", ["yaml:6:", 'mean "scopes"']),
        (API + "roles:\n  a:\n    sources:\n      git: {exlude: []}\n", ["yaml:8:", 'mean "exclude"']),
        (API + "auth:\n  keys:\n    - {nme: a, key: b}\n", ["yaml:7:", 'mean "name"']),
        (API + "audit:\n  uri: x\n", ["yaml:6:", 'mean "url"']),
        (API + "zzz: 1\n", ["yaml:5:", "The keys here are audit, secret, version"]),
        (API + "    writes: deny\n    writes: allow\n", ["yaml:6:", "repeated from line 5"]),
        (API + "    writes: Allow\n", ["yaml:5:", 'mean "allow"']),
        (API + "    exclude: admin\n", ["yaml:5:", "must be a list"]),
        (API + "    exclude:\n", ["yaml:5:", "is empty"]),
        (API + "    limits: {timeout: 30s}\n", ["yaml:5:", "without a unit"]),
        (API + "    base_url: ${SPANWAY_TEST_UNSET}\n", ["yaml:5:", "SPANWAY_TEST_UNSET is not set"]),
        (API + "    base_url: ${oops\n", ["yaml:5:", "not well formed"]),
        (API + "    base_url: ${file:absent}\n", ["yaml:5:", "Cannot read"]),
        (API + "    credential: {bearer: a, api_key: b}\n", ["yaml:5:", "exactly one"]),
        (API + "roles:\n  a:\n    sources: {gti: {}}\n", ["yaml:7:", 'mean "git"']),
        (API + "roles:\n  a: {rate: often}\n", ["yaml:6:", "rate"]),
        (API + "roles: {admin: {}}\nauth:\n  keys: [{name: a, key: b, role: amdin}]\n", ["yaml:7:", 'mean "admin"']),
        (API + "    description: !env NAME\n", ["yaml:5:", "tags are not read"]),
        (API + "http: {allowed_origins: ['*']}\n", ["yaml:5:", "in full"]),
        (API + "roles:\n", ["yaml:5:", "is empty"]),
        (API + "auth:\n", ["yaml:5:", "is empty"]),
        (API + "    include:\n", ["yaml:5:", "is empty"]),
        (API + "    writes:\xa0allow\n    tls: {}\n", ["no-break space"]),
        (API + "secret: short\n", ["yaml:5:", "32 bytes"]),
        (API + "http: {public_url: example.com}\n", ["yaml:5:", "whole URL"]),
        (API + "prompts:\n  a: {description: b}\n", ["yaml:6:", 'lacks the key "text"']),
        (API.replace("openapi", "opnapi"), ["yaml:3:", 'mean "openapi"']),
        (API.replace("git", "my git"), ["yaml:3:", "letters, digits"]),
        (API.replace("1", "2"), ["yaml:1:", "version 2"]),
        (API + "\tx: 1\n", ["yaml:5:", "not valid YAML"]),
        ("sources: {}", ["yaml:1:", "sources is empty"]),
        ("", ["holds no config"]),
        ("openapi: 3.0.0\npaths: {}", ["without --config"]),
        ("[" * 100_000, ["nested"]),
        ("a: &a [*a]", ["expands"]),
        ("x-0: &a0 [x]\n" + "".join(f"x-{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12)), ["expands"]),
    ],
    ids=lambda value: None if isinstance(value, list) else repr(value[-30:]),
)
def test_a_mistake_is_told_with_its_line_and_a_fix(load, text, words):
    with pytest.raises(ConfigError) as raised:
        load(text)
    assert [word for word in words if word not in str(raised.value)] == [], str(raised.value)


@pytest.mark.parametrize(
    "line",
    [
        "credential: {bearer: hunter2: x: [}",
        "credential: hunter2",
        "description: *hunter2",
        "credential: {bearer: a,hunter2}",
        "credential: {bearer: [hunter2]}",
    ],
)
def test_a_mistake_does_not_quote_the_value(load, line):
    with pytest.raises(ConfigError) as raised:
        load(f"{API}    {line}\n")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_as_editors_save_them(load, encoding, newline):
    config = load((API + "    description: Grüße\n").replace("\n", newline), encoding)
    assert config.sources["git"].description == "Grüße"


def test_json_with_tabs_and_escapes(load):
    config = load(json.dumps({"sources": {"git": {"openapi": "a.json", "description": "😀 a/b"}}}, indent="\t"))
    assert config.sources["git"].description == "😀 a/b"


@pytest.mark.parametrize("typed", ["007", "1.10", "no", "12345678", "1e3", "2024-01-01", "12:30", "0x1F"])
def test_an_unquoted_password_stays_as_typed(load, typed):
    config = load(f"{API}    credential:\n      username: me\n      password: {typed}\n")
    assert config.sources["git"].credential.password.get_secret_value() == typed


def test_anchors_merge_and_an_own_key_wins(load):
    config = load(
        "x-base: &base {openapi: a.json, writes: allow}\nsources:\n  a: {<<: *base, writes: deny}\n  b: *base\n"
    )
    assert [source.writes for source in config.sources.values()] == ["deny", "allow"]


def test_an_empty_entry_of_a_role_means_no_narrowing(load):
    assert load(API + "roles:\n  a:\n    sources:\n      git:\n").roles["a"].sources["git"].exclude == ()


def test_the_audit_is_off_only_when_told(load):
    assert [load(f"{API}audit: {value}\n").audit is None for value in ("false", "true", "")] == [True, False, False]


def test_references_expand_once_after_parsing(load, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDS", "a: b\n${HOME} #")
    monkeypatch.setenv("EMPTY", "")
    (tmp_path / "token").write_text("from-a-file\r\n")
    text = '    description: "${WORDS}|${EMPTY:-else}|$${kept}|${file:token}"\n    limits: {rows: "${ROWS:-7}"}\n'
    source = load(API + text).sources["git"]
    assert (source.description, source.limits.rows) == ("a: b\n${HOME} #|else|${kept}|from-a-file", 7)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1))
def test_any_password_survives_a_url(password):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PASSWORD", password)
        patch.setenv("PLACE", "db:5432")
        url = urlsplit(Expansion(None).expand("postgresql://me@azure:${PASSWORD}@${PLACE}/shop"))
    assert (unquote(url.password), url.hostname, url.port, url.path) == (password, "db", 5432, "/shop")


def test_a_password_in_a_url_is_struck_from_text(load):
    load(API + "  db:\n    database: postgresql://me:p%40ssw0rd@127.0.0.1/db?sslpassword=t0k3n-t0k3n\n")
    assert redaction.scrub("p@ssw0rd p%40ssw0rd t0k3n-t0k3n") == "*** *** ***"


def test_a_flag_for_another_kind_of_source_is_refused():
    with pytest.raises(ConfigError, match="--base-url does not apply"):
        loading.from_source("sqlite:///shop.db", {"base_url": "http://127.0.0.1"})
