import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanway.catalog.search import Entry, Index
from spanway.catalog.search.terms import terms

EFFECTS = {"GET": "read", "POST": "create", "PATCH": "update", "DELETE": "delete"}


def operation(locator, summary, **more):
    return Entry(key=locator, name="", locator=locator, summary=summary, effect=EFFECTS[locator.split()[0]], **more)


def table(name, columns="", neighbours=""):
    return Entry(key=name, name=name, inputs=columns.split(), neighbours=neighbours.split())


API = Index(
    [
        operation("GET /orders/{id}/events", "List order events"),
        operation("DELETE /orders/{id}", "Delete an order"),
        operation("GET /v0/orders", "List orders", secondary=True),
        operation("GET /orders", "List orders"),
        operation("POST /orders", "Create an order"),
        operation("GET /orders/{id}", "Get an order"),
        operation("PATCH /orders/{id}", "Update an order"),
        operation("GET /lookup", "Find a party"),
        operation("GET /customers/{id}/invoices", "List invoices", suppliers=["hidden", "GET /lookup"]),
        operation("GET /invoices/overdue/report", "Report on overdue invoices"),
        operation("GET /repos", "List repos"),
        operation("GET /me", "The authenticated user"),
        operation("POST /parcels", "Ship a parcel", notes="express overnight"),
    ]
)
SCHEMA = Index(
    [
        table("price_list", "id price"),
        table("author", "id name", "wrote"),
        table("wrote", "a b", "author book"),
        table("book", "id title", "wrote shelf hidden"),
        table("shelf", "id floor", "book"),
        table("orderitems", "order_id item_id"),
        table("timesheet", "hours"),
        table("Städte", "name"),
        table("顧客情報", "名前"),
        table("it", "x"),
    ]
)


def test_identifiers_are_taken_apart_and_stemmed():
    assert terms("listUserIDs of the /HTTPServer/{pull_requests}") == terms("list user id http server pull request")


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("list the orders", "GET /orders"),
        ("show order 1234", "GET /orders/{id}"),
        ("add a new order", "POST /orders"),
        ("change the address of an order", "PATCH /orders/{id}"),
        ("remove an order", "DELETE /orders/{id}"),
        ("which repositories are there?", "GET /repos"),
        ("who am I", "GET /me"),
        ("overdeu invoices", "GET /invoices/overdue/report"),
        ("overnight", "POST /parcels"),
        ("get /v0/orders", "GET /v0/orders"),
    ],
)
def test_the_best_operation_comes_first(query, best):
    assert API.search(query, 1) == [best]


def test_a_supplier_follows_when_the_task_has_a_name_and_no_id():
    assert API.search("list invoices of Acme", 2) == ["GET /customers/{id}/invoices", "GET /lookup"]
    assert "GET /lookup" not in API.search("list invoices of 1234", 2)


def test_each_part_of_a_task_gets_a_hit():
    assert set(API.search("create an order and ship a parcel", 2)) == {"POST /orders", "POST /parcels"}


def test_the_table_that_joins_two_hits_comes_before_other_neighbours():
    assert SCHEMA.search("List the books of each author", 10)[2:] == ["wrote", "shelf"]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("items of an order", "orderitems"),
        ("time sheets", "timesheet"),
        ("stadte", "Städte"),
        ("顧客の一覧", "顧客情報"),
        ("IT", "it"),
        ("list", "price_list"),
    ],
)
def test_names_are_found_however_they_are_spelt(query, best):
    assert SCHEMA.search(query, 1) == [best]


def test_an_empty_query_lists_and_nonsense_finds_nothing():
    assert SCHEMA.search(" ", 2) == ["price_list", "author"]
    assert SCHEMA.search("zzqq", 5) == Index([]).search("book", 5) == []


@given(st.text() | st.lists(st.sampled_from(["order", "the", "'", "Acme", "my", ",", "book"])).map(" ".join))
def test_any_query_gives_known_keys_once(query):
    for index in API, SCHEMA:
        found = index.search(query, 4)
        assert len(set(found)) == len(found) <= 4
        assert "hidden" not in found
