import pytest

from tests.openapi.backend import TEXT, UNUSED_URL, an_object, discover, document, operation, saved

ROUTES = {
    "GET /search": operation(name="search", summary="Search for files"),
    "GET /companies/search": operation(name="searchCompanies"),
    "GET /companies": operation(name="companies"),
    "GET /companies/{id}/sites": operation(name="sites"),
    "GET /companies/{id}/sites/{site}": operation(name="site"),
    "GET /files/{fileId}": operation(name="file"),
    "GET /me": operation(name="me"),
    "GET /me/boards": operation(name="myBoards"),
    "POST /users/{user_id}/boards": operation(name="addBoard"),
    "POST /cards": operation(name="addCard", body=an_object("board_id", "title", board_id=TEXT, title=TEXT)),
}


@pytest.mark.parametrize(
    ("name", "suppliers"),
    [
        ("companies", []),
        ("sites", ["searchCompanies", "companies"]),
        ("site", ["sites", "searchCompanies", "companies"]),
        ("file", ["search"]),
        ("addBoard", ["me"]),
        ("addCard", ["myBoards"]),
    ],
)
async def test_an_id_comes_from_a_search_a_list_or_the_login(tmp_path, name, suppliers):
    inventory = await discover(saved(tmp_path, document(ROUTES)), base_url=UNUSED_URL)
    assert {each.name: each.entry().suppliers for each in inventory.operations}[name] == suppliers
