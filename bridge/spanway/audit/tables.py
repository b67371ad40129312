"""The store's layout. A change here, or to what a seal covers, needs a new FORMAT and a way to read the old one."""

from sqlalchemy import BigInteger, Column, Connection, Double, Index, Integer, MetaData, Table, Text, inspect, select

from spanway.errors import ConfigError

FORMAT = 1

_metadata = MetaData()

calls = Table(
    "calls",
    _metadata,
    Column("time", Text().with_variant(Text(collation="C"), "postgresql"), nullable=False, index=True),
    Column("caller", Text, nullable=False),
    Column("role", Text),
    Column("method", Text, nullable=False),
    Column("source", Text),
    Column("tool", Text),
    Column("arguments", Text),
    Column("statement", Text),
    Column("verdict", Text, nullable=False),
    Column("reason", Text),
    Column("duration_ms", Double, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("intent", Text),
    Column("outcome_of", Text),
    Column("chain", Integer, primary_key=True),
    Column("position", BigInteger, primary_key=True),
    Column("seal", Text, nullable=False),
)
_is_outcome = calls.c.outcome_of.is_not(None)
Index("ix_calls_outcome_of", calls.c.outcome_of, sqlite_where=_is_outcome, postgresql_where=_is_outcome)

chains = Table(
    "chains",
    _metadata,
    # Numbered without gaps and never deleted, so that a chain which has gone altogether is missed.
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("key_id", Text, nullable=False),
    Column("tail", Text, nullable=False),
    Column("head", Text, nullable=False),
)

audit_format = Table("audit_format", _metadata, Column("version", Integer, primary_key=True, autoincrement=False))


def present(connection: Connection) -> bool:
    """Whether the tables are there. Raises ConfigError if they are not ours to use."""
    found = {name for name in _metadata.tables if inspect(connection).has_table(name)}
    if not found:
        return False
    version = connection.scalar(select(audit_format.c.version)) if audit_format.name in found else None
    if isinstance(version, int) and version > FORMAT:
        raise ConfigError(
            f"The audit store has format {version}, and this Spanway knows formats up to {FORMAT}.",
            "Upgrade Spanway, or point audit.url at another store.",
            at=("audit", "url"),
        )
    if version != FORMAT or found != set(_metadata.tables):
        raise ConfigError(
            f"The audit database has {' and '.join(sorted(found))}, but is not a whole audit store.",
            "Restore it, or point audit.url at a database of its own.",
            at=("audit", "url"),
        )
    return True


def create(connection: Connection) -> None:
    _metadata.create_all(connection, checkfirst=False)
    connection.execute(audit_format.insert().values(version=FORMAT))
