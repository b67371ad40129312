"""SQL as analysts write it, a statement a line. `all.sql` runs everywhere, and `mysql.sql` on MariaDB too."""

from pathlib import Path

SETUP = [
    "create table item (id integer primary key, name varchar(20), price decimal(6, 2), made date)",
    "create table tag (id integer primary key, item_id integer, label varchar(20))",
    "insert into item values (1, 'nail', 1.5, '2020-01-02'), (2, 'nut', 2, '2021-03-04'), (3, 'bolt', null, null)",
    "insert into tag values (1, 1, 'a'), (2, 1, 'b'), (3, 2, 'a')",
]


def idioms(engine):
    names = ["all", "mysql" if engine.name == "mariadb" else engine.name]
    if engine.name == "postgresql" and engine.version >= 14:
        names.append("postgresql-14")
    return [line for name in names for line in (Path(__file__).parent / f"{name}.sql").read_text("utf-8").splitlines()]
