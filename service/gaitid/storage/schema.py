"""The tables as the latest migration leaves them."""

import uuid
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
    Uuid,
    false,
    func,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# SQLite numbers rows by itself only in a column of type INTEGER.
Id = BigInteger().with_variant(Integer, "sqlite")


class Time(TypeDecorator[datetime]):
    """In UTC both ways: SQLite keeps no zone, and PostgreSQL answers in the server's."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)


def now() -> datetime:
    return datetime.now(UTC)


def _record(name: str, *items: Column[Any] | UniqueConstraint | Index) -> Table:
    """A table whose ids are never used twice, so that no cache can mistake one row for another."""
    return Table(
        name,
        metadata,
        Column("id", Id, primary_key=True),
        Column("created_at", Time, nullable=False, default=now, server_default=func.now()),
        *items,
        sqlite_autoincrement=True,
    )


def _owner(name: str, table: str, *, key: bool = False, index: bool = False) -> Column[object]:
    owner = ForeignKey(f"{table}.id", ondelete="CASCADE")
    return Column(name, Id, owner, nullable=False, primary_key=key, index=index)


api_keys = _record(
    "api_keys",
    Column("key_hash", Text, nullable=False, unique=True),
    Column("key_id", Text, nullable=False, unique=True),
    Column("name", Text),
    Column("role", Text, nullable=False),
    Column("gallery", Text),
    Column("rate_limit", Integer),
    Column("generated", Boolean, nullable=False),
    Column("revoked_at", Time),
)

audit = _record(
    "audit",
    Column("key_id", Text, nullable=False),
    Column("request_id", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("gallery", Text),
    Column("subject_ref", Uuid, index=True),
    Column("details", JSON, nullable=False),
    Index(None, "created_at"),
)

replays = _record(
    "replays",
    Column("token", Text, nullable=False, unique=True),
    Column("fingerprint", Text, nullable=False),
    Column("details", JSON),
    Index(None, "created_at"),
)

galleries = _record(
    "galleries",
    Column("name", Text, nullable=False, unique=True),
    # Every write raises this under the row's lock, so revisions commit in order; ids need not.
    Column("revision", BigInteger, nullable=False),
)

changes = Table(
    "changes",
    metadata,
    _owner("gallery", "galleries", key=True),
    Column("revision", BigInteger, primary_key=True, autoincrement=False),
    # Random, so that a restored database's next revision differs from the one that was lost.
    Column("stamp", BigInteger, nullable=False),
    Column("template", BigInteger),
)

subjects = _record(
    "subjects",
    _owner("gallery", "galleries"),
    Column("subject_id", Text, nullable=False),
    Column("name", Text),
    Column("metadata", JSON, nullable=False),
    Column("subject_ref", Uuid, nullable=False, unique=True, default=uuid.uuid4),
    # The id and name without case. The databases' own folding may know only ASCII.
    Column("folded", Text, nullable=False),
    UniqueConstraint("gallery", "subject_id"),
    Index(None, "gallery", "id"),
)

templates = _record(
    "templates",
    Column("template_id", Uuid, nullable=False),
    _owner("subject", "subjects", index=True),
    _owner("gallery", "galleries"),
    Column("digest", LargeBinary, nullable=False),
    Column("is_gei", Boolean, nullable=False, server_default=false()),
    UniqueConstraint("gallery", "template_id"),
    Index(None, "gallery", "id"),
)

frames = Table(
    "frames",
    metadata,
    _owner("template", "templates", key=True),
    Column("data", LargeBinary, nullable=False),
)

embeddings = Table(
    "embeddings",
    metadata,
    _owner("template", "templates", key=True),
    Column("model_id", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

projections = Table(
    "projections",
    metadata,
    _owner("template", "templates", key=True),
    Column("model_id", Text, primary_key=True),
    # Calibrating a bundle again keeps its model id but changes its projection.
    Column("projection_id", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)
