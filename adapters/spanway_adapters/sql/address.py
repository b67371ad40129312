"""Where a database is: the `database` setting, read and checked."""

from pathlib import Path

from sqlalchemy.engine import URL, make_url
from sqlalchemy.exc import ArgumentError

from spanway.adapter import ConfigError, Credential
from spanway.config.sources import Tls
from spanway_adapters.sql.files import engine_of_file, holds

AT = ("database",)
FILE_ENGINES = {"sqlite": "SQLite", "duckdb": "DuckDB"}
_SPELLINGS = {"postgres": "postgresql", "sqlite3": "sqlite"}
_ENCODE = "Write it as postgresql://user:password@host:5432/name, and percent-encode any of @ : / ? # in the password."


def locate(database: str, folder: Path) -> URL:
    """The URL that a setting stands for. That of a file holds its absolute path, and the file exists."""
    if "://" not in database:
        engine = engine_of_file(folder / Path(database).expanduser()) or "sqlite"
        return URL.create(engine, database=_file(database, folder, engine))
    url = _parsed(database)
    if (engine := url.drivername.partition("+")[0]) not in FILE_ENGINES:
        return url
    name = (url.database or "").removeprefix("file:")
    if url.host or name in ("", ":memory:"):
        example = f"{url.drivername}:///relative/path or {url.drivername}:////absolute/path"
        raise ConfigError("The database URL names no file.", f"Write it as {example}.", at=AT)
    return url.set(database=_file(name, folder, engine))


def logged_in(url: URL, credential: Credential | None) -> URL:
    """The URL with the credential's login in place of its own, no part of which is kept."""
    if credential is None:
        return url
    password = credential.password.get_secret_value() if credential.password else None
    bare = url.difference_update_query(("user", "password", "passwd"))
    return URL.create(bare.drivername, credential.username, password, bare.host, bare.port, bare.database, bare.query)


def tls_files(tls: Tls | None, folder: Path) -> dict[str, str]:
    """The absolute paths of `ca`, `cert` and `key`, where they are given."""
    paths = {key: folder / Path(name).expanduser() for key, name in dict(tls or ()).items() if name}
    for key, path in paths.items():
        if not path.is_file():
            raise ConfigError(f"There is no file {path}.", "Give the path of a PEM file.", at=("tls", key))
    return {key: str(path.absolute()) for key, path in paths.items()}


def _parsed(database: str) -> URL:
    # The parser's own message may quote a piece of the password.
    try:
        url = make_url(database)
    except (ArgumentError, ValueError):
        raise ConfigError("The database URL cannot be read.", _ENCODE, at=AT) from None
    engine, plus, driver = url.drivername.lower().partition("+")
    engine = _SPELLINGS.get(engine, engine)
    if engine not in FILE_ENGINES and "@" in f"{url.host}{url.database}":
        raise ConfigError("The database URL has more than one @.", _ENCODE, at=AT)
    return url.set(drivername=engine + plus + driver)


def _file(name: str, folder: Path, engine: str) -> str:
    path = (folder / Path(name).expanduser()).absolute()
    if not path.is_file():
        raise ConfigError(f"There is no database file {path}.", "Check the path: Spanway creates no database.", at=AT)
    try:
        if not holds(path, engine):
            hint = "Give a SQLite or DuckDB file that is not encrypted, or a database URL."
            raise ConfigError(f"{path} is not a {FILE_ENGINES[engine]} database.", hint, at=AT)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.", "Check its permissions.", at=AT) from None
    return str(path)
