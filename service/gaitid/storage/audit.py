"""Read the audit log, and forget what is past its time."""

import uuid
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, select

from gaitid.storage.database import Database
from gaitid.storage.ledger import Action, Caller, Event, Ledger
from gaitid.storage.pages import read_page
from gaitid.storage.schema import audit, now, replays, subjects

REPLAY_DAYS = 1
FORGOTTEN_AT_ONCE = 10_000


class AuditEntry(BaseModel):
    created_at: datetime
    key_id: str
    request_id: str
    action: Action
    gallery: str | None
    subject_ref: uuid.UUID | None = Field(description="Random. Only the subject's own row has it.")
    subject_id: str | None = Field(description="Looked up now; null once the subject is erased.")
    details: dict[str, Any]


class AuditPage(BaseModel):
    entries: list[AuditEntry] = Field(description="Newest first.")
    next_cursor: str | None


class AuditFilter(NamedTuple):
    gallery: str | None = None
    key_id: str | None = None
    request_id: str | None = None
    action: Action | None = None
    subject_ref: uuid.UUID | None = None
    subject_id: str | None = None
    since: datetime | None = None
    until: datetime | None = None


def read_audit(
    ledger: Ledger, caller: Caller, wanted: AuditFilter, cursor: str | None, limit: int
) -> AuditPage:
    query = select(audit, subjects.c.subject_id).outerjoin(
        subjects, subjects.c.subject_ref == audit.c.subject_ref
    )
    for name, value in wanted._asdict().items():
        if value is not None and name in query.selected_columns:
            query = query.where(query.selected_columns[name] == value)
    if wanted.since:
        query = query.where(audit.c.created_at >= wanted.since)
    if wanted.until:
        query = query.where(audit.c.created_at < wanted.until)
    # A filter may go through the whole log, so it runs before the transaction.
    with ledger.database.reading() as connection:
        rows, cursor = read_page(connection, query, audit.c.id, cursor, limit, newest_first=True)

    def work(connection: Connection) -> tuple[set[uuid.UUID], Event]:
        refs = select(subjects.c.subject_ref)
        present = connection.scalars(refs.where(subjects.c.subject_ref.in_(named)))
        return set(present), Event("read_audit", wanted.gallery, details={"entries": len(rows)})

    named = {row["subject_ref"] for row in rows if row["subject_id"]}
    erased = named - ledger.read(caller, work)
    entries = [AuditEntry(**row) for row in rows]
    for entry in (entry for entry in entries if entry.subject_ref in erased):
        entry.subject_id = None
    return AuditPage(entries=entries, next_cursor=cursor)


def forget_old(database: Database, audit_days: float) -> None:
    """With `audit_days` of 0, the audit log is kept for good."""
    for table, days in ((audit, audit_days), (replays, REPLAY_DAYS)):
        old = select(table.c.id).where(table.c.created_at < now() - timedelta(days))
        with database.reading() as connection:
            rows = connection.scalars(old.limit(FORGOTTEN_AT_ONCE)).all() if days else []
        if rows:
            with database.writing() as connection:
                connection.execute(delete(table).where(table.c.id.in_(rows)))
