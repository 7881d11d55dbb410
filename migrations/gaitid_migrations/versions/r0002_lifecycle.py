"""Roles for keys, the audit log, replays, a log of changes, and what deletes and searches need."""

import hashlib
import secrets
import unicodedata
import uuid
import zlib
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
Time = sa.DateTime(timezone=True)
PAGE = 2000


def upgrade() -> None:
    _keys()
    _subjects()
    _templates()
    _changes()
    _log(
        "audit",
        *(_required(name, sa.Text) for name in ("key_id", "request_id", "action")),
        sa.Column("gallery", sa.Text),
        sa.Column("subject_ref", sa.Uuid),
        _required("details", sa.JSON),
    )
    op.create_index("ix_audit_subject_ref", "audit", ["subject_ref"])
    _log(
        "replays",
        _required("token", sa.Text),
        _required("fingerprint", sa.Text),
        sa.Column("details", sa.JSON),
        sa.UniqueConstraint("token", name="uq_replays_token"),
    )


def _keys() -> None:
    for name, kind in (("name", sa.Text), ("gallery", sa.Text), ("rate_limit", sa.Integer)):
        op.add_column("api_keys", sa.Column(name, kind))
    op.add_column("api_keys", sa.Column("revoked_at", Time))
    _add_required(
        "api_keys",
        {"key_id": sa.Text, "role": sa.Text, "generated": sa.Boolean},
        "SELECT id FROM api_keys",
        lambda: (secrets.token_hex(6), "admin", True),
        lambda table: table.create_unique_constraint("uq_api_keys_key_id", ["key_id"]),
    )


def _subjects() -> None:
    def alter(table: Any) -> None:
        table.create_unique_constraint("uq_subjects_subject_ref", ["subject_ref"])
        table.create_index("ix_subjects_gallery_id", ["gallery", "id"])

    _add_required(
        "subjects",
        {"subject_ref": sa.Uuid, "folded": sa.Text},
        "SELECT id, subject_id, name FROM subjects",
        lambda subject_id, name: (
            uuid.uuid4(),
            unicodedata.normalize("NFC", f"{subject_id}\n{name or ''}".casefold()),
        ),
        alter,
    )


def _templates() -> None:
    def alter(table: Any) -> None:
        table.drop_constraint("uq_templates_template_id")
        table.drop_constraint("uq_templates_gallery_revision")
        table.drop_column("revision")
        table.create_unique_constraint(
            "uq_templates_gallery_template_id", ["gallery", "template_id"]
        )
        table.create_index("ix_templates_gallery_id", ["gallery", "id"])

    _add_required(
        "templates",
        {"digest": sa.LargeBinary},
        "SELECT id, data FROM templates JOIN frames ON frames.template = templates.id",
        lambda data: (hashlib.sha256(zlib.decompress(data)).digest(),),
        alter,
    )


def _changes() -> None:
    owner = sa.ForeignKey("galleries.id", name="fk_changes_gallery", ondelete="CASCADE")
    changes = op.create_table(
        "changes",
        sa.Column("gallery", Id, owner, nullable=False),
        _required("revision", sa.BigInteger),
        _required("stamp", sa.BigInteger),
        sa.Column("template", sa.BigInteger),
        sa.PrimaryKeyConstraint("gallery", "revision", name="pk_changes"),
    )
    heads = op.get_bind().execute(sa.text("SELECT id AS gallery, revision FROM galleries"))
    op.bulk_insert(changes, [{**head, "stamp": secrets.randbits(63)} for head in heads.mappings()])


def _add_required(
    table: str,
    columns: dict[str, Any],
    source: str,
    values: Callable[..., tuple[Any, ...]],
    alter: Callable[[Any], object],
) -> None:
    """Add columns whose `values` follow from each row of `source`, then `alter` the table."""
    for name, kind in columns.items():
        op.add_column(table, sa.Column(name, kind))
    target = sa.table(table, sa.column("id"), *(sa.column(*item) for item in columns.items()))
    update = target.update().where(target.c.id == sa.bindparam("row"))
    page, last = sa.text(f"{source} WHERE id > :last ORDER BY id LIMIT {PAGE}"), 0
    while rows := op.get_bind().execute(page, {"last": last}).all():
        filled = [dict(zip(columns, values(*row[1:]), strict=True), row=row[0]) for row in rows]
        op.get_bind().execute(update, filled)
        last = rows[-1][0]
    with op.batch_alter_table(table, table_kwargs={"sqlite_autoincrement": True}) as batch:
        for name in columns:
            batch.alter_column(name, nullable=False)
        alter(batch)


def _log(table: str, *items: Any) -> None:
    op.create_table(
        table,
        _required("id", Id),
        *items,
        sa.Column("created_at", Time, nullable=False, server_default=sa.func.now()),
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
        sqlite_autoincrement=True,
    )
    op.create_index(f"ix_{table}_created_at", table, ["created_at"])


def _required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)
