"""A small shop, built as two worlds that differ only in what the policy withholds. Each secret holds "canary"."""

from tests.harness import bridge

RULES = {
    "customer": "rep_id = :employee",
    "invoice": "customer_id in (select id from customer where rep_id = :employee)",
}
POLICY = {
    "exclude": ["payroll"],
    "mask": {"columns": ["customer.email", "customer.credit", "*.phone"]},
    "row_rules": RULES,
}
CLAIMS = {"employee": 3}

COLUMNS = {
    "customer": {"id": int, "name": str, "country": str, "rep_id": int, "email": str},
    "invoice": {"id": int, "customer_id": int, "total": int, "memo": str},
    "supplier": {"id": int, "name": str, "phone": str},
    "product": {"id": int, "name": str, "supplier_id": int},
    "payroll": {"id": int, "person": str},
}
_SHARED = [
    """create table customer (id integer primary key, name varchar(40) not null, country varchar(20),
        rep_id integer not null, email varchar(60), credit integer)""",
    """create table invoice (id integer primary key, customer_id integer not null, total integer not null,
        memo varchar(40))""",
    "create table supplier (id integer primary key, name varchar(40), phone varchar(40))",
    "create table product (id integer primary key, name varchar(40), supplier_id integer)",
    "create table payroll (id integer primary key, person varchar(40))",
    "create index supplier_phone on supplier (phone)",
    "create index invoice_total on invoice (total)",
    """insert into customer (id, name, country, rep_id)
        values (1, 'Ada', 'UK', 3), (2, 'Bo', 'SE', 3), (3, 'Cy', 'UK', 3), (4, 'Di', null, 3)""",
    "insert into invoice values (1, 1, 100, '1'), (2, 1, 50, '2'), (3, 2, 70, '3'), (4, 3, 5, null)",
    "insert into supplier (id, name) values (1, 'Acme'), (2, 'Bolt'), (3, 'Core')",
    "insert into product values (1, 'nail', 1), (2, 'nut', 2), (5, 'bolt', 2), (7, 'pin', null)",
]
_WORLDS = [
    [
        "update customer set email = case id when 1 then 'a-canary' else 'b-canary' end, credit = id * 1000",
        "update supplier set phone = case id when 1 then '1-canary' when 2 then '2-canary' else '3-canary' end",
        "insert into customer values (5, 'Canary', 'FR', 4, 'e-canary', 900), (6, 'Canary (', 'UK', 4, null, 0)",
        "insert into invoice values (5, 5, 900, 'canary memo'), (6, 6, 0, 'canary memo')",
        "insert into payroll values (1, 'canary boss')",
    ],
    [
        "update customer set email = case id when 1 then 'z-canary-long' when 2 then 'y-canary' end, credit = 2 - id",
        "update supplier set phone = case id when 1 then '9-canary' when 2 then '8-canary' end",
        "insert into customer values (7, 'canary 7', 'PE', 5, 'g-canary', 2), (8, 'canary 8', 'SE', 5, '1', 3)",
        "insert into invoice values (7, 7, 7, 'a canary'), (8, 7, 2147483647, '[canary'), (9, 9, 6, '9')",
    ],
]
_ANALYZE = "analyze table " + ", ".join(COLUMNS)


def shop(engine, *more, world=0):
    analyze = _ANALYZE if engine.name in ("mysql", "mariadb") else "analyze"
    return engine.create(*_SHARED, *_WORLDS[world], *more, analyze)


def crowded_shop(engine, world):
    """With enough rows for plans to matter. The second world hides hundreds more, most of them alike."""
    lands, names = ["'UK'", "'uk'", "'SE'", "null"], ["'Ada'", "'1'", "'c'", "'Bo'", "'7'"]
    own = range(10, 40, 2)
    customers = [f"({n}, {names[n % 5]}, {lands[n % 8 // 2]}, 3, '{n * world}-canary', {n + world})" for n in own]
    invoices = [f"({n}, {own[n * 7 % len(own)]}, {n * 13 % 9}, {names[n % 4]})" for n in range(10, 70, 2)]
    for n in range(11, 1500 * world, 2):
        customers.append(f"({n}, 'Ada', 'UK', {4 + n % 3}, 'canary', {n})")
        invoices.append(f"({n}, {5 if n % 3 else n}, 70, 'canary memo')")
    more = [f"insert into customer values {', '.join(customers)}", f"insert into invoice values {', '.join(invoices)}"]
    indexed = {"customer": ["rep_id", "name", "country"], "invoice": ["customer_id", "memo"]}
    more += [f"create index {table}_{name} on {table} ({name})" for table in indexed for name in indexed[table]]
    return shop(engine, *more, world=world)


def governed(database, claims=CLAIMS, person=None, **settings):
    source = {"database": database.url, **POLICY, **settings}
    return bridge({"mode": "direct", "sources": {"db": source}}, claims=claims, elicitation_callback=person)


async def rows(client, sql, **params):
    return (await client.data("db_query", sql=sql, params=params))["rows"]


async def affected(client, sql, **params):
    return (await client.data("db_execute", sql=sql, params=params))["affected"]
