"""The templates as one model sees them."""

import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, and_, bindparam, select, true

from gaitid.gallery import changes, encoding
from gaitid.gallery.changes import Head, Position
from gaitid.gallery.subjects import find_subject
from gaitid.storage.database import Database, upsert
from gaitid.storage.schema import embeddings, frames, projections, subjects, templates
from gaitid_model.arrays import Floats, Frames
from gaitid_model.bundle import Bundle

PAGE = 5000
# Every search runs these, and building a statement takes longer than running it.
EMBEDDINGS = (
    select(embeddings.c.template, embeddings.c.data)
    .where(embeddings.c.template.in_(bindparam("wanted")))
    .where(embeddings.c.model_id == bindparam("model"))
    .execution_options(binary=True)
)
SUBJECTS_OF = select(templates.c.id, templates.c.subject).where(
    templates.c.id.in_(bindparam("wanted"))
)
OWNERS = (
    select(templates.c.id, templates.c.template_id, frames.c.data)
    .add_columns(*subjects.c["id", "subject_ref", "subject_id", "name", "metadata"])
    .join_from(templates, subjects)
    .outerjoin(
        frames, and_(frames.c.template == templates.c.id, templates.c.id == bindparam("first"))
    )
    .where(templates.c.id.in_(bindparam("wanted")))
)


class Subject(NamedTuple):
    """When enrolling, a name or metadata of `None` leaves the stored one as it is."""

    subject_id: str
    name: str | None = None
    metadata: dict[str, Any] | None = None


class Entry(NamedTuple):
    """A template as the index needs it. One enrolled with another bundle has no vector yet."""

    template: int
    subject: int
    vector: bytes | None
    usable: bool
    """A GEI is not, to a model that needs frames."""


class Owner(NamedTuple):
    template_id: uuid.UUID
    packed_frames: bytes
    row: int
    subject_ref: uuid.UUID
    subject: Subject


class Holdings(NamedTuple):
    subject: int
    digests: dict[int, bytes]
    """Of each usable template's frames."""
    unusable: int = 0


class Store:
    """Any template may be erased at any moment, and is then missing from an answer."""

    def __init__(self, database: Database, bundle: Bundle) -> None:
        self._database, self._projection = database, bundle.projection
        self.model_id, self.shape = bundle.manifest.model_id, bundle.manifest.embedding_shape
        self.takes_gei = bundle.manifest.takes_gei
        self._usable = true() if self.takes_gei else ~templates.c.is_gei
        ours = and_(
            self._usable,
            projections.c.template == templates.c.id,
            projections.c.model_id == self.model_id,
            projections.c.projection_id == self._projection.id,
        )
        self._entries = select(
            templates.c.id, templates.c.subject, projections.c.data, self._usable
        ).outerjoin(projections, ours)

    def heads(self, name: str | None = None) -> list[Head]:
        with self._database.reading() as connection:
            return changes.heads(connection, name)

    def changes(self, gallery: int, position: Position) -> tuple[Position, set[int]] | None:
        with self._database.reading() as connection:
            return changes.since(connection, gallery, position)

    def pages(self, gallery: int) -> Iterator[list[Entry]]:
        """A gallery's templates. Each page is read at its own moment."""
        query = self._entries.where(templates.c.gallery == gallery).order_by(templates.c.id)
        last = 0
        while True:
            with self._database.reading() as connection:
                rows = connection.execute(query.where(templates.c.id > last).limit(PAGE)).all()
            if not rows:
                return
            yield [Entry(*row) for row in rows]
            last = rows[-1][0]

    def entries(self, wanted: Collection[int]) -> list[Entry]:
        with self._database.reading() as connection:
            rows = connection.execute(self._entries.where(templates.c.id.in_(wanted)))
            return [Entry(*row) for row in rows]

    def templates_of(self, gallery: str, subject_id: str) -> Holdings:
        with self._database.reading() as connection:
            subject = find_subject(connection, gallery, subject_id).id
            query = select(templates.c.id, templates.c.digest, self._usable)
            rows = connection.execute(query.where(templates.c.subject == subject)).all()
        digests = {row: digest for row, digest, usable in rows if usable}
        return Holdings(subject, digests, len(rows) - len(digests))

    def frames(self, wanted: Collection[int]) -> dict[int, Frames]:
        query = select(frames.c.template, frames.c.data).where(frames.c.template.in_(wanted))
        with self._database.reading() as connection:
            rows = connection.execute(query).all()
        return {row: encoding.unpack_frames(data) for row, data in rows}

    def embeddings(self, wanted: Collection[int]) -> dict[int, Floats]:
        with self._database.reading() as connection:
            rows = connection.execute(
                EMBEDDINGS, {"wanted": [*wanted], "model": self.model_id}
            ).all()
        return {row: encoding.unpack_vectors([data]).reshape(self.shape) for row, data in rows}

    def owners(self, wanted: Sequence[int]) -> dict[int, Owner]:
        """Only the first has its frames."""
        with self._database.reading() as connection:
            rows = connection.execute(OWNERS, {"wanted": wanted, "first": wanted[0]}).all()
        return {row[0]: Owner(row[1], row[2], row[3], row[4], Subject(*row[5:])) for row in rows}

    def still_holds(self, connection: Connection, subject_of: Mapping[int, int]) -> bool:
        return dict(connection.execute(SUBJECTS_OF, {"wanted": [*subject_of]}).all()) == subject_of

    def add_embeddings(self, new: Mapping[int, Floats]) -> None:
        """Store this model's view of existing templates."""
        if not new:
            return
        held = select(templates.c.id).where(templates.c.id.in_(new))
        with self._database.writing() as connection:
            rows = connection.scalars(held.with_for_update(read=True, key_share=True)).all()
            self.insert_embeddings(connection, {row: new[row] for row in sorted(rows)})

    def insert_embeddings(self, connection: Connection, new: Mapping[int, Floats]) -> None:
        if not new:
            return
        whole = np.stack(list(new.values()))
        for table, arrays, key in (
            (embeddings, whole, {}),
            (projections, self._projection(whole), {"projection_id": self._projection.id}),
        ):
            rows = [
                {"template": row, "model_id": self.model_id, "data": encoding.pack_vector(array)}
                | key
                for row, array in zip(new, arrays, strict=True)
            ]
            connection.execute(upsert(connection, table).on_conflict_do_nothing(), rows)
