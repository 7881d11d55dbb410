"""Keys, galleries, subjects, and templates with their frames, embeddings and projections."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    _record("api_keys", [_required("key_hash", sa.Text)], unique=[["key_hash"]])
    _record(
        "galleries",
        [_required("name", sa.Text), _required("revision", sa.BigInteger)],
        unique=[["name"]],
    )
    _record(
        "subjects",
        [
            _owner("subjects", "gallery", "galleries"),
            _required("subject_id", sa.Text),
            sa.Column("name", sa.Text),
            _required("metadata", sa.JSON),
        ],
        unique=[["gallery", "subject_id"]],
    )
    _record(
        "templates",
        [
            _required("template_id", sa.Uuid),
            _owner("templates", "subject", "subjects"),
            _owner("templates", "gallery", "galleries"),
            _required("revision", sa.BigInteger),
        ],
        unique=[["template_id"], ["gallery", "revision"]],
    )
    op.create_index("ix_templates_subject", "templates", ["subject"])
    _template_data("frames")
    _template_data("embeddings", "model_id")
    _template_data("projections", "model_id", "projection_id")


def _record(table: str, columns: list[sa.Column[Any]], unique: list[list[str]]) -> None:
    op.create_table(
        table,
        _required("id", Id),
        *columns,
        sa.Column(
            "created_at", sa.DateTime(timezone=True), nullable=False, server_default=sa.func.now()
        ),
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
        *(sa.UniqueConstraint(*names, name="_".join(["uq", table, *names])) for names in unique),
        sqlite_autoincrement=True,
    )


def _template_data(table: str, *keys: str) -> None:
    op.create_table(
        table,
        _owner(table, "template", "templates"),
        *(_required(key, sa.Text) for key in keys),
        _required("data", sa.LargeBinary),
        sa.PrimaryKeyConstraint("template", *keys, name=f"pk_{table}"),
    )


def _owner(table: str, name: str, owner: str) -> sa.Column[Any]:
    key = sa.ForeignKey(f"{owner}.id", name=f"fk_{table}_{name}", ondelete="CASCADE")
    return sa.Column(name, Id, key, nullable=False)


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)
