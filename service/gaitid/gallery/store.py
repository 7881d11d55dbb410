"""Every query on galleries, as one model sees them."""

import uuid
from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import Connection, and_, insert, select

from gaitid.gallery import encoding
from gaitid.gallery.database import Database
from gaitid.gallery.schema import embeddings, frames, galleries, projections, subjects, templates
from gaitid_model.arrays import Floats, Frames
from gaitid_model.bundle import Bundle

STATES = select(galleries.c.id, templates.c.template_id).join(
    templates,
    and_(templates.c.gallery == galleries.c.id, templates.c.revision == galleries.c.revision),
)


class Subject(NamedTuple):
    """When enrolling, a name or metadata of `None` leaves the stored one as it is."""

    subject_id: str
    name: str | None = None
    metadata: dict[str, Any] | None = None


class GalleryState(NamedTuple):
    id: int
    newest: uuid.UUID
    """The template that its latest revision added."""


class Addition(NamedTuple):
    """A template as the index needs it. One enrolled with another bundle has no vector yet."""

    revision: int
    template_id: uuid.UUID
    template: int
    subject: int
    vector: bytes | None


class Store:
    def __init__(self, database: Database, bundle: Bundle) -> None:
        self._database, self._projection = database, bundle.projection
        self._model_id, self._shape = bundle.manifest.model_id, bundle.manifest.embedding_shape

    def add(self, gallery: str, subject: Subject, walk: Frames, embedding: Floats) -> uuid.UUID:
        """Store a template, and its subject and gallery if they are new, in one transaction."""
        template_id, packed = uuid.uuid4(), encoding.pack_frames(walk)
        vector = self._project(embedding)
        with self._database.writing() as connection:
            gallery_row, revision = connection.execute(
                self._database.insert(galleries)
                .values(name=gallery, revision=1)
                .on_conflict_do_update(
                    index_elements=["name"], set_={"revision": galleries.c.revision + 1}
                )
                .returning(galleries.c.id, galleries.c.revision)
            ).one()
            given = {key: value for key, value in subject._asdict().items() if value is not None}
            subject_row = connection.execute(
                self._database.insert(subjects)
                .values({"gallery": gallery_row, "metadata": {}, **given})
                .on_conflict_do_update(index_elements=["gallery", "subject_id"], set_=given)
                .returning(subjects.c.id)
            ).scalar_one()
            template = connection.execute(
                insert(templates).returning(templates.c.id),
                {
                    "template_id": template_id,
                    "subject": subject_row,
                    "gallery": gallery_row,
                    "revision": revision,
                },
            ).scalar_one()
            connection.execute(insert(frames), {"template": template, "data": packed})
            self._insert_vectors(connection, template, embedding, vector)
        return template_id

    def add_embedding(self, template: int, embedding: Floats) -> bytes:
        """Store this model's view of an existing template, and return its vector."""
        vector = self._project(embedding)
        with self._database.writing() as connection:
            self._insert_vectors(connection, template, embedding, vector)
        return vector

    def galleries(self) -> list[GalleryState]:
        with self._database.reading() as connection:
            return [GalleryState(*row) for row in connection.execute(STATES)]

    def gallery(self, name: str) -> GalleryState | None:
        with self._database.reading() as connection:
            row = connection.execute(STATES.where(galleries.c.name == name)).first()
        return GalleryState(*row) if row else None

    def additions(self, gallery: int, from_revision: int, limit: int) -> list[Addition]:
        """A page of a gallery's templates, oldest first."""
        ours = and_(
            projections.c.template == templates.c.id,
            projections.c.model_id == self._model_id,
            projections.c.projection_id == self._projection.id,
        )
        columns = templates.c.revision, templates.c.template_id, templates.c.id, templates.c.subject
        query = (
            select(*columns, projections.c.data)
            .outerjoin(projections, ours)
            .where(templates.c.gallery == gallery, templates.c.revision >= from_revision)
            .order_by(templates.c.revision)
            .limit(limit)
        )
        with self._database.reading() as connection:
            return [Addition(*row) for row in connection.execute(query)]

    def frames(self, template: int) -> Frames:
        query = select(frames.c.data).where(frames.c.template == template)
        with self._database.reading() as connection:
            return encoding.unpack_frames(connection.execute(query).scalar_one())

    def embeddings(self, wanted: Collection[int]) -> dict[int, Floats]:
        query = select(embeddings.c.template, embeddings.c.data).where(
            embeddings.c.template.in_(wanted), embeddings.c.model_id == self._model_id
        )
        with self._database.reading() as connection:
            rows = connection.execute(query).all()
        return {row: encoding.unpack_vectors([data]).reshape(self._shape) for row, data in rows}

    def owners(self, wanted: Collection[int]) -> dict[int, tuple[uuid.UUID, Subject]]:
        """Each template's public id and its subject."""
        query = (
            select(*templates.c["id", "template_id"], *subjects.c["subject_id", "name", "metadata"])
            .join(subjects)
            .where(templates.c.id.in_(wanted))
        )
        with self._database.reading() as connection:
            return {row[0]: (row[1], Subject(*row[2:])) for row in connection.execute(query)}

    def _project(self, embedding: Floats) -> bytes:
        return encoding.pack_vector(self._projection(embedding))

    def _insert_vectors(
        self, connection: Connection, template: int, embedding: Floats, vector: bytes
    ) -> None:
        key = {"template": template, "model_id": self._model_id}
        for table, row in (
            (embeddings, {"data": encoding.pack_vector(embedding)}),
            (projections, {"data": vector, "projection_id": self._projection.id}),
        ):
            connection.execute(self._database.insert(table).on_conflict_do_nothing(), key | row)
