import sqlite3
from contextlib import closing

import pytest

from tests.harness import bridge

DECLARED = "create table link (a references pupils, b references classes);"
BY_NAME = "create table link (PupilId, class_id);"


@pytest.mark.parametrize(
    ("link", "exclude", "found"),
    [(DECLARED, [], ["link"]), (BY_NAME, [], ["link"]), (DECLARED, ["link"], [])],
)
async def test_search_adds_the_table_that_joins_two_hits(tmp_path, link, exclude, found):
    with closing(sqlite3.connect(tmp_path / "school.db")) as database:
        database.executescript(f"""
            create table pupils (id integer primary key, surname);
            create table classes (id integer primary key, subject);
            create table rooms (id integer primary key); {link}
        """)
    source = {"database": f"sqlite:///{tmp_path}/school.db", "exclude": exclude}
    async with bridge({"sources": {"db": source}}) as client:
        hits = await client.data("db_search_schema", query="surnames by subject")
    assert [hit["name"] for hit in hits["tables"]][2:] == found
