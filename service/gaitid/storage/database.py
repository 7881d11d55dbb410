"""Connections to SQLite or PostgreSQL, and the migrations that run at start."""

import errno
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Table, create_engine, event, exc, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite

from gaitid.errors import SetupError, Unavailable
from gaitid.storage.sqlite_file import SqliteFile, configure

DATABASE_FILE = "gaitid.db"
CONNECTIONS = 16
SETUP_LOCK = int.from_bytes(b"gaitid")
# Without these, a server that vanishes holds a request for a quarter of an hour.
POSTGRES_TIMEOUTS = {"connect_timeout": "5", "tcp_user_timeout": "15000", "keepalives_idle": "10"}
BINARY = 1
POSTGRES_DISK_FULL = "53100"
FAILURES = (
    *(exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError),
    *(sqlite3.OperationalError, OSError),
)

log = logging.getLogger(__name__)


class Database:
    def __init__(self, url: str | None, data_dir: Path) -> None:
        """Open and migrate the database at `url`, or else the SQLite file in `data_dir`."""
        location = locate(url, data_dir)
        is_sqlite = location.drivername == "sqlite"
        # Parameters are biometric data, and must stay out of error messages.
        self._engine = create_engine(
            location,
            hide_parameters=True,
            pool_size=CONNECTIONS,
            max_overflow=0,
            pool_pre_ping=not is_sqlite,
            pool_use_lifo=True,
        )
        self._reader = self._engine
        self._writer = self._engine.execution_options(begin=["BEGIN IMMEDIATE"])
        self._file: SqliteFile | None = None
        with self._starting():
            if is_sqlite:
                self._file = SqliteFile(Path(str(location.database)))
                event.listen(self._engine, "connect", configure)
                event.listen(self._engine, "begin", _begin_sqlite)
            else:
                self._reader = self._engine.execution_options(isolation_level="AUTOCOMMIT")
                event.listen(self._engine, "before_cursor_execute", _ask_for_binary)
            self._migrate()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Each statement sees its own moment."""
        with _available(), self._reader.begin() as connection:
            yield connection

    @contextmanager
    def writing(self, *, erases: bool = False) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends.

        With `erases`, SQLite's files then hold nothing of what it deleted.
        """
        with _available(), self._locked():
            if self._file and erases and self._file.holds_deleted_data:
                # A repeat of a delete that failed at its last step must not just find nobody.
                self._file.settle()
            with self._writer.begin() as connection:
                yield connection
            if self._file and erases:
                self._file.holds_deleted_data = True
                self._file.settle()
            elif self._file:
                self._file.bound_log()

    @contextmanager
    def setting_up(self) -> Iterator[Connection]:
        """A transaction that no other starting process runs beside."""
        # SQLite alters a table by dropping it, which must not cascade to the rows that refer to it.
        engine = self._engine.execution_options(
            begin=["PRAGMA foreign_keys = OFF", "BEGIN IMMEDIATE"]
        )
        with self._starting(), self._locked(), engine.begin() as connection:
            connection.detach()
            if not self._file:
                connection.execute(select(func.pg_advisory_xact_lock(SETUP_LOCK)))
            yield connection

    def finish_erasing(self) -> None:
        """What a crash or a failure kept a delete from doing. Every write waits for this."""
        if self._file and self._file.holds_deleted_data:
            with _available(), self._locked():
                self._file.settle(reader_seconds=0.02)

    def ping(self) -> None:
        with self.reading() as connection:
            connection.execute(select(1))

    def versions(self) -> dict[str, str]:
        with self.reading() as connection:
            server = ".".join(map(str, connection.dialect.server_version_info or ()))
            return {connection.dialect.name: server, "schema": str(_revision(connection))}

    def close(self) -> None:
        self._engine.dispose()
        if self._file:
            self._file.close()

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "gaitid_migrations:")
        with self.setting_up() as connection:
            config.attributes["connection"], before = connection, _revision(connection)
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise SetupError(
                    f"The database belongs to a newer gaitid or to another program: {error}"
                ) from error
            if self._file and before not in (None, _revision(connection)):
                self._file.clean_every_page()

    def _locked(self) -> AbstractContextManager[None]:
        return self._file.locked() if self._file else nullcontext()

    @contextmanager
    def _starting(self) -> Iterator[None]:
        try:
            yield
        except (exc.DBAPIError, sqlite3.Error, TimeoutError) as error:
            place, cause = self._engine.url.set(query={}), getattr(error, "orig", error)
            raise SetupError(f"Cannot use the database {place}: {cause}") from error


def locate(text: str | None, data_dir: Path) -> URL:
    if not text:
        return URL.create("sqlite", database=str(data_dir / DATABASE_FILE))
    advice = "GAITID_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE."
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        raise SetupError(advice) from None  # The error would show the password.
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg", query={**POSTGRES_TIMEOUTS, **url.query})
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise SetupError(advice)
    return url.set(drivername="sqlite")


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that can say what to do on a conflict."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


@contextmanager
def _available() -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        cause = getattr(error, "orig", error)
        log.error("The database failed: %s", cause)
        raise Unavailable("database_unavailable", f"{_explain(cause)} Try again.", 5) from error


def _explain(cause: BaseException) -> str:
    sqlite_error = getattr(cause, "sqlite_errorname", "")
    if (
        sqlite_error == "SQLITE_FULL"
        or getattr(cause, "sqlstate", None) == POSTGRES_DISK_FULL
        or getattr(cause, "errno", None) == errno.ENOSPC
    ):
        return "The database's disk is full."
    if sqlite_error.startswith("SQLITE_BUSY") or isinstance(cause, TimeoutError | exc.TimeoutError):
        return "The database is busy."
    if sqlite_error:
        return "The database's file cannot be read or written."
    return "The database is unreachable, restarting or read-only."


def _revision(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def _ask_for_binary(
    _: Connection, cursor: Any, _sql: str, _values: Any, context: Any, _many: bool
) -> None:
    """For a query with the option `binary`. As text, an embedding travels in hexadecimal."""
    if context and context.execution_options.get("binary"):
        cursor.format = BINARY


def _begin_sqlite(connection: Connection) -> None:
    for statement in connection.get_execution_options().get("begin", ()):
        connection.exec_driver_sql(statement)
