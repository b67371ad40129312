import pytest

from spanway.audit.record import Entry
from tests.audit.stores import call

COPY_AS_SIXTH = f"insert into calls select {', '.join(Entry._fields)}, chain, 6, seal from calls where chain = 2"


@pytest.fixture
async def filled(store):
    for _ in range(3):
        await store.keep(*(call(f"tool{number}") for number in range(5)))
    assert store.problems() == []
    return store


async def test_an_edit_to_any_column_is_found(store):
    columns = dict.fromkeys(Entry._fields, "'edited'") | {"duration_ms": "9", "bytes": "9"}
    await store.keep(*(call() for _ in columns))
    for position, (column, value) in enumerate(columns.items(), 1):
        store.database.run(f"update calls set {column} = {value} where position = {position}")
    assert store.problems() == [f"Chain 1: record {position} was edited." for position in range(1, len(columns) + 1)]


@pytest.mark.parametrize(
    ("statements", "problem"),
    [
        (["delete from calls where chain = 2 and position = 1"], "Chain 2: record 1 is missing."),
        (["delete from calls where chain = 2 and position in (2, 3)"], "Chain 2: records 2 to 3 are missing."),
        (["delete from calls where chain = 3 and position = 5"], "Chain 3: record 5 is missing."),
        (["delete from calls where chain = 3"], "Chain 3: records 1 to 5 are missing."),
        (["delete from calls where chain = 1", "delete from chains where id = 1"], "Chain 1 is missing."),
        (["delete from chains where id = 3"], "Chain 3 has records, but is not in chains."),
        ([f"{COPY_AS_SIXTH} and position = 5"], "Chain 2: record 6 does not belong to it."),
        (
            ["delete from calls where chain = 2", "update chains set head = tail where id = 2"],
            "Chain 2: its entry in chains was edited.",
        ),
        (
            ["delete from calls where chain = 2", "update chains set tail = head where id = 2"],
            "Chain 2: its entry in chains was edited.",
        ),
    ],
)
async def test_removals_and_additions_are_found(filled, statements, problem):
    filled.database.run(*statements)
    assert filled.problems() == [problem]


async def test_a_chain_sealed_with_another_secret_does_not_pass(filled):
    await filled.keep(call("forged"), secret=b"the secret of someone with the database")
    assert filled.problems() == ["Chain 4 cannot be checked: another secret sealed it, or it was edited."]


async def test_values_of_the_wrong_type_are_edits_like_any_other(filled):
    if filled.location.path is None:
        pytest.skip("PostgreSQL enforces column types")
    filled.database.run(
        "update calls set caller = x'ff00', tool = cast(x'ff' as text) where chain = 1 and position = 2",
        "update calls set position = 'last' where chain = 2 and position = 5",
        "update chains set head = x'00' where id = 3",
    )
    assert {problem.partition(":")[0] for problem in filled.problems()} == {"Chain 1", "Chain 2", "Chain 3"}
    assert len(filled.records()) == 15


def test_a_store_that_is_not_there_does_not_pass(store):
    assert store.problems() == [f"There is no audit store at {store.location}."]
