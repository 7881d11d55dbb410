"""Read, change, merge and erase subjects and their templates."""

import uuid
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Row, delete, func, select, update

from gaitid.errors import NotFound, Unusable
from gaitid.gallery import changes
from gaitid.gallery.encoding import unpack_frames
from gaitid.gallery.texts import fold, folded
from gaitid.storage.ledger import Caller, Event, Ledger
from gaitid.storage.pages import read_page
from gaitid.storage.schema import embeddings, frames, subjects, templates
from gaitid_model.arrays import Frames

SubjectRow = Row[*tuple[Any, ...]]
SUBJECTS = select(
    subjects, select(func.count()).where(templates.c.subject == subjects.c.id).label("templates")
)


class SubjectRecord(BaseModel):
    subject_id: str
    name: str | None
    metadata: dict[str, Any]
    templates: int = Field(description="How many the subject has.")
    subject_ref: uuid.UUID = Field(description="What the audit log calls the subject.")
    created_at: datetime


class SubjectPage(BaseModel):
    subjects: list[SubjectRecord] = Field(description="Oldest first.")
    next_cursor: str | None = Field(description="Null on the last page.")


class TemplateRecord(BaseModel):
    template_id: uuid.UUID
    models: list[str] = Field(description="The models whose embeddings of it are stored.")
    is_gei: bool = Field(description="A gait energy image, which only some models can use.")
    created_at: datetime


class TemplatePage(BaseModel):
    templates: list[TemplateRecord] = Field(description="Oldest first.")
    next_cursor: str | None = Field(description="Null on the last page.")


class Subjects:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._reading = ledger, ledger.database.reading

    def page(
        self, caller: Caller, gallery: str, search: str | None, cursor: str | None, limit: int
    ) -> SubjectPage:
        def work(connection: Connection) -> tuple[SubjectPage, Event]:
            query = SUBJECTS.where(subjects.c.gallery == changes.find(connection, gallery))
            if search:
                query = query.where(subjects.c.folded.contains(fold(search), autoescape=True))
            rows, following = read_page(connection, query, subjects.c.id, cursor, limit)
            page = SubjectPage(
                subjects=[SubjectRecord(**row) for row in rows], next_cursor=following
            )
            return page, Event("list_subjects", gallery, details={"subjects": len(rows)})

        return self._ledger.read(caller, work)

    def get(self, caller: Caller, gallery: str, subject_id: str) -> SubjectRecord:
        def work(connection: Connection) -> tuple[SubjectRecord, Event]:
            record = SubjectRecord(**find_subject(connection, gallery, subject_id)._asdict())
            return record, Event("read_subject", gallery, record.subject_ref)

        return self._ledger.read(caller, work)

    def templates(
        self, caller: Caller, gallery: str, subject_id: str, cursor: str | None, limit: int
    ) -> TemplatePage:
        def work(connection: Connection) -> tuple[TemplatePage, Event]:
            subject = find_subject(connection, gallery, subject_id)
            query = select(templates).where(templates.c.subject == subject.id)
            rows, following = read_page(connection, query, templates.c.id, cursor, limit)
            models = defaultdict(list)
            for template, model_id in connection.execute(
                select(embeddings.c.template, embeddings.c.model_id).where(
                    embeddings.c.template.in_([row["id"] for row in rows])
                )
            ):
                models[template].append(model_id)
            records = [TemplateRecord(**row, models=sorted(models[row["id"]])) for row in rows]
            page = TemplatePage(templates=records, next_cursor=following)
            return page, Event("read_subject", gallery, subject.subject_ref)

        return self._ledger.read(caller, work)

    def frames(
        self, caller: Caller, gallery: str, subject_id: str, template_id: uuid.UUID
    ) -> Frames:
        def work(connection: Connection) -> tuple[bytes, Event]:
            subject = find_subject(connection, gallery, subject_id)
            packed = connection.scalar(
                select(frames.c.data)
                .join_from(templates, frames)
                .where(templates.c.subject == subject.id, templates.c.template_id == template_id)
            )
            if packed is None:
                raise _no_template()
            details = {"template_id": str(template_id), "picture": True}
            return packed, Event("read_subject", gallery, subject.subject_ref, details)

        return unpack_frames(self._ledger.read(caller, work))

    def update(
        self, caller: Caller, gallery: str, subject_id: str, fields: Mapping[str, Any]
    ) -> SubjectRecord:
        def work(connection: Connection) -> Event:
            subject = find_subject(connection, gallery, subject_id, lock=True)
            _set(connection, subject, **fields)
            return Event("update_subject", gallery, subject.subject_ref, {"fields": sorted(fields)})

        self._ledger.write(caller, work)
        return self._record(gallery, subject_id)

    def merge(self, caller: Caller, gallery: str, subject_id: str, source_id: str) -> SubjectRecord:
        """Give the source's templates to the subject, and erase the source."""

        def work(connection: Connection) -> Event:
            subject = find_subject(connection, gallery, subject_id, lock=True)
            source = find_subject(connection, gallery, source_id)
            known = select(templates.c.digest).where(templates.c.subject == subject.id)
            moved = connection.scalars(
                update(templates)
                .where(templates.c.subject == source.id, templates.c.digest.not_in(known))
                .values(subject=subject.id)
                .returning(templates.c.id)
            ).all()
            changes.record(connection, subject.gallery, moved)
            _erase(connection, source)
            name, metadata = subject.name or source.name, source.metadata | subject.metadata
            _set(connection, subject, name=name, metadata=metadata)
            details = {"source_ref": str(source.subject_ref), "templates": len(moved)}
            return Event("merge_subjects", gallery, subject.subject_ref, details)

        if source_id == subject_id:
            raise Unusable("invalid_field", "The field 'source' must name another subject.")
        self._ledger.write(caller, work, erases=True)
        return self._record(gallery, subject_id)

    def erase(self, caller: Caller, gallery: str, subject_id: str) -> None:
        def work(connection: Connection) -> Event:
            subject = find_subject(connection, gallery, subject_id, lock=True)
            _erase(connection, subject)
            details = {"templates": subject.templates}
            return Event("delete_subject", gallery, subject.subject_ref, details)

        self._ledger.write(caller, work, erases=True)

    def erase_template(
        self, caller: Caller, gallery: str, subject_id: str, template_id: uuid.UUID
    ) -> None:
        def work(connection: Connection) -> Event:
            subject = find_subject(connection, gallery, subject_id, lock=True)
            if not _erase_templates(connection, subject, templates.c.template_id == template_id):
                raise _no_template()
            details = {"template_id": str(template_id)}
            return Event("delete_template", gallery, subject.subject_ref, details)

        self._ledger.write(caller, work, erases=True)

    def _record(self, gallery: str, subject_id: str) -> SubjectRecord:
        with self._reading() as connection:
            return SubjectRecord(**find_subject(connection, gallery, subject_id)._asdict())


def find_subject(
    connection: Connection, gallery: str, subject_id: str, *, lock: bool = False
) -> SubjectRow:
    """`lock` takes the gallery's lock, as every write must."""
    row = changes.find(connection, gallery, lock=lock)
    query = SUBJECTS.where(subjects.c.gallery == row, subjects.c.subject_id == subject_id)
    if (subject := connection.execute(query).first()) is None:
        raise NotFound("subject_not_found", f"Gallery {gallery!r} has no subject {subject_id!r}.")
    return subject


def _no_template() -> NotFound:
    return NotFound("template_not_found", "The subject has no such template.")


def _set(connection: Connection, subject: SubjectRow, **fields: Any) -> None:
    searched = folded(subject.subject_id, fields.get("name", subject.name))
    connection.execute(
        update(subjects).where(subjects.c.id == subject.id).values(**fields, folded=searched)
    )


def _erase(connection: Connection, subject: SubjectRow) -> None:
    _erase_templates(connection, subject)
    connection.execute(delete(subjects).where(subjects.c.id == subject.id))


def _erase_templates(
    connection: Connection, subject: SubjectRow, *conditions: ColumnElement[bool]
) -> int:
    erased = delete(templates).where(templates.c.subject == subject.id, *conditions)
    rows = connection.scalars(erased.returning(templates.c.id)).all()
    changes.record(connection, subject.gallery, rows)
    return len(rows)
