"""Write new subjects and templates."""

import uuid
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, insert, select

from gaitid.gallery import changes, encoding
from gaitid.gallery.store import Store, Subject
from gaitid.gallery.texts import folded
from gaitid.storage.database import upsert
from gaitid.storage.ledger import Caller, Event, Ledger
from gaitid.storage.schema import frames, now, subjects, templates
from gaitid_model.arrays import Floats


class NewTemplate(NamedTuple):
    subject: int
    template_id: uuid.UUID
    created_at: datetime
    packed_frames: bytes
    embedding: Floats | None
    """Without one, an index waits for the frames to be embedded."""


class Enrolled(NamedTuple):
    template_id: uuid.UUID
    duplicate: bool


def enroll(
    ledger: Ledger,
    store: Store,
    caller: Caller,
    gallery: str,
    subject: Subject,
    packed_frames: bytes,
    embedding: Floats,
) -> Enrolled:
    """Store a template unless the subject has these frames, and the subject and gallery if new."""

    def work(connection: Connection) -> Event:
        gallery_row, _ = changes.lock_or_create(connection, gallery)
        row, subject_ref = _put_subject(connection, gallery_row, subject)
        earlier = connection.scalar(
            select(templates.c.template_id)
            .where(templates.c.subject == row)
            .where(templates.c.digest == encoding.digest_of(packed_frames))
            .order_by(templates.c.id)
        )
        new = NewTemplate(row, uuid.uuid4(), now(), packed_frames, embedding)
        if not earlier:
            insert_templates(connection, store, gallery_row, [new])
        details = {"template_id": str(earlier or new.template_id), "duplicate": bool(earlier)}
        return Event("enroll", gallery, subject_ref, details)

    details = ledger.write(caller, work)
    return Enrolled(uuid.UUID(details["template_id"]), details["duplicate"])


def insert_templates(
    connection: Connection, store: Store, gallery: int, new: Sequence[NewTemplate]
) -> None:
    """Under the gallery's lock."""
    rows = connection.scalars(
        insert(templates).returning(templates.c.id, sort_by_parameter_order=True),
        [
            {
                "gallery": gallery,
                "subject": template.subject,
                "template_id": template.template_id,
                "created_at": template.created_at,
                "digest": encoding.digest_of(template.packed_frames),
                "is_gei": encoding.holds_gei(template.packed_frames),
            }
            for template in new
        ],
    ).all()
    stored = dict(zip(rows, new, strict=True))
    connection.execute(
        insert(frames), [{"template": row, "data": t.packed_frames} for row, t in stored.items()]
    )
    store.insert_embeddings(
        connection, {row: t.embedding for row, t in stored.items() if t.embedding is not None}
    )
    changes.record(connection, gallery, rows)


def _put_subject(connection: Connection, gallery: int, subject: Subject) -> tuple[int, uuid.UUID]:
    given: dict[str, Any] = {k: v for k, v in subject._asdict().items() if v is not None}
    searched = {"folded": folded(subject.subject_id, subject.name)}
    row, subject_ref = connection.execute(
        upsert(connection, subjects)
        .values({"gallery": gallery, "metadata": {}, **given, **searched})
        .on_conflict_do_update(
            index_elements=["gallery", "subject_id"],
            set_=given | searched if subject.name else given,
        )
        .returning(subjects.c.id, subjects.c.subject_ref)
    ).one()
    return row, subject_ref
