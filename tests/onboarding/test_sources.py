import pytest

from spanway.onboarding.sources import Secrets, name_for, variables_in, with_full_paths


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("data/My Shop.sqlite", "my_shop"),
        ("C:\\specs\\petstore.v2.yaml", "petstore"),
        ("openapi.json", "other"),
        ("postgresql://me:${PASSWORD}@db:5432/billing?sslmode=require", "billing"),
        ("mysql://me:pa/ss?word@db/billing", "billing"),
        ("sqlite:///crm.db", "crm"),
        ("https://api.example.com/v1/openapi.json", "example"),
        ("http://127.0.0.1:3000/swagger.v1.json", "other"),
        ("${DATABASE_URL}", "other"),
    ],
)
def test_a_source_gets_the_name_a_person_would_give_it(source, name):
    assert name_for(source, "other") == name


def test_paths_become_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert with_full_paths("a.db") == f"{tmp_path}/a.db"
    assert with_full_paths("sqlite:///a.db?timeout=1") == f"sqlite:///{tmp_path}/a.db?timeout=1"
    assert with_full_paths("mysql://me:${file:pw}@db/a") == f"mysql://me:${{file:{tmp_path}/pw}}@db/a"
    for kept in ("https://example.com/a.json", "${URL}", "sqlite:////a.db", "sqlite:///:memory:"):
        assert with_full_paths(kept) == kept


@pytest.mark.parametrize(
    ("url", "written"),
    [
        ("postgres://me:p@ss@db/shop", "postgres://me:${SHOP_PASSWORD}@db/shop"),
        (
            "postgres://me@db/shop?password=pw&sslmode=require",
            "postgres://me@db/shop?password=${SHOP_KEY}&sslmode=require",
        ),
        ("postgres://me@server:a/b#c@db/shop", "postgres://me@server:${SHOP_PASSWORD}@db/shop"),
        ("mysql://db/shop?passwd=pw&sslkey=my.key", "mysql://db/shop?passwd=${SHOP_KEY}&sslkey=my.key"),
        ("https://example.com:8443/@org/a.json", "https://example.com:8443/@org/a.json"),
        ("https://t0ken@example.com/a.json", "https://${SHOP_TOKEN}@example.com/a.json"),
        ("https://example.com/?key=1&sig=2", "https://example.com/?key=${SHOP_KEY_2}&sig=${SHOP_KEY}"),
        ("postgres://${USER:-me}:pw@db/shop", "postgres://${USER:-me}:${SHOP_PASSWORD}@db/shop"),
        ("postgres://me:${file:/run/pw}@db/shop", "postgres://me:${file:/run/pw}@db/shop"),
        ("postgres://me@db:5432/shop", "postgres://me@db:5432/shop"),
    ],
)
def test_a_secret_in_a_url_becomes_a_variable(url, written):
    secrets = Secrets("shop")
    assert secrets.out_of_url(url) == written
    assert sorted(secrets.withheld) == sorted(variables_in(written))


def test_a_secret_in_a_header_becomes_a_variable():
    headers = {"Authorization": "Bearer abc", "X-Api-Key": "k", "X-Other": "${OTHER}", "Accept": "text/csv"}
    assert Secrets("3d-shop").out_of_headers(headers) == headers | {
        "Authorization": "Bearer ${_3D_SHOP_TOKEN}",
        "X-Api-Key": "${_3D_SHOP_API_KEY}",
    }
