"""Connections to SQLite or PostgreSQL, and the migrations that run at start."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Table,
    create_engine,
    event,
    exc,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite

from gaitid.errors import SetupError, Unavailable

DATABASE_FILE = "gaitid.db"
CONNECTIONS = 8
SETUP_LOCK = int.from_bytes(b"gaitid")

log = logging.getLogger(__name__)


class Database:
    def __init__(self, url: str | None, data_dir: Path) -> None:
        """Open and migrate the database at `url`, or else the SQLite file in `data_dir`."""
        default = URL.create("sqlite", database=str(data_dir / DATABASE_FILE))
        self._engine = _create_engine(_parse(url) if url else default)
        self._writer = self._engine.execution_options(begin=["BEGIN IMMEDIATE"])
        self._is_sqlite = self._engine.dialect.name == "sqlite"
        config = Config()
        config.set_main_option("script_location", "gaitid_migrations:")
        with self.setting_up() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise SetupError(
                    f"The database belongs to a newer gaitid or to another program: {error}"
                ) from error

    def reading(self) -> AbstractContextManager[Connection]:
        return _transaction(self._engine)

    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction that is on disk when the block ends."""
        return _transaction(self._writer)

    @contextmanager
    def setting_up(self) -> Iterator[Connection]:
        """A transaction that no other starting process runs beside."""
        # SQLite alters a table by dropping it, which must not cascade to the rows that refer to it.
        engine = self._engine.execution_options(
            begin=["PRAGMA foreign_keys = OFF", "BEGIN IMMEDIATE"]
        )
        try:
            with engine.begin() as connection:
                connection.detach()
                if not self._is_sqlite:
                    connection.execute(select(func.pg_advisory_xact_lock(SETUP_LOCK)))
                yield connection
        except exc.DBAPIError as error:
            place = self._engine.url.set(query={})
            raise SetupError(f"Cannot use the database {place}: {error.orig}") from error

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that can say what to do on a conflict."""
        return sqlite.insert(table) if self._is_sqlite else postgresql.insert(table)

    def ping(self) -> None:
        with self.reading() as connection:
            connection.execute(select(1))

    def close(self) -> None:
        self._engine.dispose()


@contextmanager
def _transaction(engine: Engine) -> Iterator[Connection]:
    try:
        with engine.begin() as connection:
            yield connection
    except (exc.OperationalError, exc.TimeoutError) as error:
        log.error("The database failed: %s", error)
        raise Unavailable(
            "database_unavailable", "The database is unreachable, busy or full. Try again.", 5
        ) from error


def _parse(text: str) -> URL:
    advice = "GAITID_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE."
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        raise SetupError(advice) from None  # The error would show the password.
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg", query={"connect_timeout": "5", **url.query})
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise SetupError(advice)
    return url.set(drivername="sqlite")


def _create_engine(url: URL) -> Engine:
    # Parameters are biometric data, and must stay out of error messages.
    engine = create_engine(url, hide_parameters=True, pool_size=CONNECTIONS, pool_pre_ping=True)
    if url.drivername == "sqlite":
        path = Path(str(url.database))
        if not path.exists():
            path.touch(0o600)
        event.listen(engine, "connect", _configure_sqlite)
        event.listen(engine, "begin", _begin_sqlite)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # Left to itself, the driver runs a migration's statements outside any transaction.
    connection.isolation_level = None
    connection.executescript(
        "PRAGMA busy_timeout = 30000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;"
    )


def _begin_sqlite(connection: Connection) -> None:
    for statement in connection.get_execution_options().get("begin", ["BEGIN"]):
        connection.exec_driver_sql(statement)
