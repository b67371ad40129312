import pytest

from spanway.demo.shop import open_shop


@pytest.fixture
def shop():
    """The demo's folder: shop.db, openapi.yaml, and the `url` and `token` of its running API."""
    with open_shop() as config:
        yield config.parent
