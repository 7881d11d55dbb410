"""The tables as the latest migration leaves them."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Column,
    DateTime,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    Uuid,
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


def _record(name: str, *items: Column[object] | UniqueConstraint) -> Table:
    """A table whose ids are never used twice, so that no cache can mistake one row for another."""
    return Table(
        name,
        metadata,
        Column("id", Id, primary_key=True),
        *items,
        Column("created_at", DateTime(timezone=True), nullable=False, server_default=func.now()),
        sqlite_autoincrement=True,
    )


def _owner(name: str, table: str, *, key: bool = False, index: bool = False) -> Column[object]:
    owner = ForeignKey(f"{table}.id", ondelete="CASCADE")
    return Column(name, Id, owner, nullable=False, primary_key=key, index=index)


api_keys = _record("api_keys", Column("key_hash", Text, nullable=False, unique=True))

galleries = _record(
    "galleries",
    Column("name", Text, nullable=False, unique=True),
    # Every write raises this under the row's lock, so revisions commit in order; ids need not.
    Column("revision", BigInteger, nullable=False),
)

subjects = _record(
    "subjects",
    _owner("gallery", "galleries"),
    Column("subject_id", Text, nullable=False),
    Column("name", Text),
    Column("metadata", JSON, nullable=False),
    UniqueConstraint("gallery", "subject_id"),
)

templates = _record(
    "templates",
    Column("template_id", Uuid, nullable=False, unique=True),
    _owner("subject", "subjects", index=True),
    _owner("gallery", "galleries"),
    Column("revision", BigInteger, nullable=False),
    UniqueConstraint("gallery", "revision"),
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
