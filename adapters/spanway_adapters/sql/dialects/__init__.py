"""What differs between engines: how to connect, stay read-only, cancel, read values and reflect."""

from collections.abc import Mapping
from importlib import import_module

from sqlalchemy.engine import URL

from spanway.adapter import ConfigError
from spanway_adapters.sql.dialects.base import Dialect
from spanway_adapters.sql.settings import DatabaseSettings

# A URL's own choice of driver is ignored for these, because the guarantees rest on the driver.
_MODULES = {"postgresql": "postgresql", "mysql": "mysql", "mariadb": "mysql", "sqlite": "sqlite", "duckdb": "duckdb"}
_PACKAGES = {
    "duckdb": "'spanway[duckdb]'",
    "psycopg": "'psycopg[binary]'",
    "psycopg2": "psycopg2-binary",
    "MySQLdb": "mysqlclient",
    "cx_Oracle": "oracledb",
}


def dialect_for(url: URL, tls: Mapping[str, str], settings: DatabaseSettings) -> Dialect:
    """Imports the driver, and connects to nothing."""
    engine = url.drivername.partition("+")[0]
    try:
        module = import_module(f"{__name__}.{_MODULES.get(engine, 'generic')}")
        dialect: Dialect = module.DIALECT(url, tls, settings)
    except ImportError as error:
        driver = (error.name or engine).partition(".")[0]
        hint = f"Install it with: pip install {_PACKAGES.get(driver, driver)}"
        raise ConfigError(f"The driver for {engine}, {driver}, is not installed.", hint, at=("database",)) from None
    if tls and not dialect.takes_tls:
        raise ConfigError(f"tls does not apply to {engine}.", "Remove it, or set TLS in the URL.", at=("tls",))
    return dialect
