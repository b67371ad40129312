"""The five engines behind one face, reached past the bridge so that a test can see what really happened.

with running_engine("postgresql") as engine:
    database = engine.create("create table t (id integer)")
    database.url, database.rows("select * from t")
"""

import contextlib
import itertools
import signal
import sqlite3
from dataclasses import dataclass

import psycopg
import pymysql

from tests.servers.programs import free_port, program, running, server_folder, set_up

PASSWORD = "s3cret-p4ss"
_numbers = itertools.count(1)


@dataclass
class Database:
    engine: "Engine"
    name: str

    @property
    def url(self):
        """Logs in with an account that may do anything to this database."""
        return self.engine.url(self.name)

    def run(self, *statements):
        with contextlib.closing(self.engine.connect(self.name)) as connection:
            cursor = connection.cursor()
            for statement in statements:
                cursor.execute(statement)

    def rows(self, query):
        with contextlib.closing(self.engine.connect(self.name)) as connection:
            cursor = connection.cursor()
            cursor.execute(query)
            return [list(row) for row in cursor.fetchall()]

    def sessions(self):
        """On a server, one entry for each connection of the bridge: its running statement, or None when idle."""
        return [statement for _, statement in self.rows(self.engine.SESSIONS)]

    def drop_sessions(self):
        for number, _ in self.rows(self.engine.SESSIONS):
            self.run(self.engine.KILL.format(number))


class Engine:
    def __init__(self, name, folder):
        self.name, self.folder = name, folder

    def create(self, *statements):
        database = Database(self, f"db{next(_numbers)}")
        self.prepare(database.name)
        database.run(*statements)
        return database

    @contextlib.contextmanager
    def tidying(self):
        """The databases that are made inside this are not used after it."""
        yield self

    def prepare(self, name):
        pass

    def start(self):
        pass

    def stop(self):
        pass


class Sqlite(Engine):
    def url(self, name):
        return f"sqlite:///{self.folder}/{name}.db"

    def connect(self, name):
        connection = sqlite3.connect(self.folder / f"{name}.db", isolation_level=None)
        connection.execute("pragma synchronous = off")
        return connection


class DuckDb(Engine):
    def url(self, name):
        return f"duckdb:///{self.folder}/{name}.duckdb"

    def connect(self, name):
        import duckdb

        from spanway_adapters.sql.dialects.duckdb.connection import LOCKED_DOWN

        # A process has one instance for a file, so this must ask for the same one as a bridge that has it open.
        try:
            return duckdb.connect(self.folder / f"{name}.duckdb", config=LOCKED_DOWN)
        except duckdb.ConnectionException:
            return duckdb.connect(self.folder / f"{name}.duckdb", read_only=True, config=LOCKED_DOWN)


class Server(Engine):
    stop_signal = signal.SIGTERM

    def __init__(self, name, folder):
        super().__init__(name, folder)
        self.port = free_port()
        self._process = contextlib.ExitStack()
        self.initialise()

    def start(self):
        self._process.enter_context(running(self.command(), self.folder, ready=self._answers, stop=self.stop_signal))

    def stop(self):
        self._process.close()

    def _answers(self):
        with contextlib.suppress(psycopg.OperationalError, pymysql.OperationalError):
            self.connect(self.HOME).close()
            return True
        return False


class Postgres(Server):
    HOME = "postgres"
    SESSIONS = """select pid, case when state <> 'idle' then query end from pg_stat_activity
        where datname = current_database() and application_name = 'spanway' and backend_type = 'client backend'"""
    KILL = """do $$ begin
        while pg_terminate_backend({}) loop perform pg_sleep(0.01); end loop;
    end $$"""
    EMPTY = """do $$ declare name text; begin
        perform pg_terminate_backend(pid) from pg_stat_activity
            where datname = current_database() and pid <> pg_backend_pid();
        for name in select nspname from pg_namespace where nspname !~ '^(pg_|information_schema)' loop
            execute format('drop schema %I cascade', name);
        end loop;
        for name in select pg_describe_object(tableoid, oid, 0) from pg_cast where oid >= 16384 loop
            execute regexp_replace(name, '^cast from (.*) to (.*)', 'drop cast (\\1 as \\2)');
        end loop;
        create schema public;
        grant usage on schema public to public;
    end $$"""
    stop_signal = signal.SIGINT

    def __init__(self, name, folder):
        super().__init__(name, folder)
        self._made, self._spare = [], []

    def initialise(self):
        (self.folder / "password").write_text(PASSWORD)
        options = ["-U", "postgres", "-A", "md5", "--pwfile=password", "-E", "UTF8", "--locale=C", "--no-sync"]
        set_up([program("initdb"), "-D", "data", *options], self.folder)

    @property
    def version(self):
        return int(Database(self, self.HOME).rows("show server_version_num")[0][0]) // 10000

    def command(self):
        return [program("postgres"), "-D", "data", "-p", self.port, "-k", "", "-h", "127.0.0.1", "-F"]

    def url(self, name):
        return f"postgresql://postgres:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def connect(self, name):
        return psycopg.connect(self.url(name), autocommit=True)

    def prepare(self, name):
        # A database is hundreds of files, which are slow to make and slower to delete.
        reuse = self._spare and f"alter database {self._spare.pop()} rename to {name}"
        Database(self, self.HOME).run(reuse or f"create database {name}")
        self._made.append(name)

    @contextlib.contextmanager
    def tidying(self):
        earlier = len(self._made)
        yield self
        while len(self._made) > earlier:
            Database(self, name := self._made.pop()).run(self.EMPTY, f"alter database {name} reset all")
            self._spare.append(name)


class MySql(Server):
    HOME = "mysql"
    SESSIONS = "select id, info from information_schema.processlist where db = database() and user <> 'root'"
    KILL = "kill {}"

    def initialise(self):
        set_up([*self._program("mysqld"), "--initialize-insecure"], self.folder)

    def command(self):
        return [*self._program("mysqld"), *self._serving(), "--mysqlx=off", "--skip-log-bin"]

    def _program(self, name):
        # A server that starts deletes the temporary tables that it finds, those of another server too.
        folders = [f"--datadir={self.folder}/data", f"--tmpdir={self.folder}"]
        return [program(name), "--no-defaults", *folders, "--innodb-flush-log-at-trx-commit=0"]

    def _serving(self):
        address = [f"--port={self.port}", f"--socket={self.folder}/socket", "--bind-address=127.0.0.1"]
        return [*address, "--character-set-server=utf8mb4", "--max-allowed-packet=128M", "--performance-schema=off"]

    def url(self, name):
        return f"{self.name}://{name}:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def connect(self, name):
        return pymysql.connect(unix_socket=f"{self.folder}/socket", user="root", database=name, autocommit=True)

    def prepare(self, name):
        # An account for each database, because root would see those of every other test.
        Database(self, self.HOME).run(
            f"create database {name}",
            f"create user {name}@'127.0.0.1' identified by '{PASSWORD}'",
            f"grant all on {name}.* to {name}@'127.0.0.1'",
        )


class MariaDb(MySql):
    def initialise(self):
        options = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        set_up([*self._program("mariadb-install-db"), *options], self.folder)

    def command(self):
        return [*self._program("mariadbd"), *self._serving()]


ENGINES = {"sqlite": Sqlite, "duckdb": DuckDb, "postgresql": Postgres, "mysql": MySql, "mariadb": MariaDb}
SERVERS = ("postgresql", "mysql", "mariadb")


@contextlib.contextmanager
def running_engine(name):
    with server_folder() as folder:
        engine = ENGINES[name](name, folder)
        engine.start()
        try:
            yield engine
        finally:
            engine.stop()
