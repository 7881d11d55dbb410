"""Add an export to a gallery. The whole file is checked first; a second run adds the rest."""

import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest
from typing import IO, TypeVar

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import Connection, select

from gaitid.errors import Conflict
from gaitid.gallery import changes, export_file
from gaitid.gallery.encoding import digest_of, holds_gei, unpack_vectors
from gaitid.gallery.enrolment import NewTemplate, insert_templates
from gaitid.gallery.export_file import SubjectLine, TemplateLine, damaged
from gaitid.gallery.store import Store
from gaitid.gallery.texts import folded
from gaitid.storage.database import upsert
from gaitid.storage.ledger import Caller, Event, Ledger
from gaitid.storage.schema import galleries, subjects, templates
from gaitid_model.arrays import Floats

WRITTEN_AT_ONCE = 250
# A longer embedding's projection may not fit fp16.
MAX_LENGTH = 2**15

T = TypeVar("T")


class Imported(BaseModel):
    subjects: int = Field(description="In the file.")
    templates: int = Field(description="In the file.")
    added: int = Field(description="The templates that the gallery did not have.")
    to_embed: int = Field(description="Of those, the ones without an embedding of this model yet.")
    unusable: int = Field(description="In the file: GEIs, if this model needs frames.")


class Import:
    def __init__(self, ledger: Ledger, store: Store, gallery: str, file: IO[bytes]) -> None:
        self._ledger, self._store, self._gallery, self._file = ledger, store, gallery, file
        self._subjects: dict[str, SubjectLine] = {}
        self._owners: dict[uuid.UUID, str] = {}
        self._walks: set[tuple[str, bytes]] = set()
        self._unusable: set[uuid.UUID] = set()

    def run(self, caller: Caller) -> Imported:
        self._check_file()
        self._check_gallery()
        self._file.seek(0)
        lines = (line for line in export_file.read(self._file) if isinstance(line, TemplateLine))
        bare = iter(sorted(self._subjects.keys() - self._owners.values()))
        # An empty export has one step too, which makes the gallery.
        steps = zip_longest(chain([[]], _batches(bare)), _batches(lines), fillvalue=())
        added = to_embed = 0
        for number, step in enumerate(steps):
            details = self._ledger.write(caller.step(number), partial(self._add, *step))
            added, to_embed = added + details["templates"], to_embed + details["to_embed"]
        sizes = {"subjects": len(self._subjects), "templates": len(self._owners)}
        return Imported(**sizes, added=added, to_embed=to_embed, unusable=len(self._unusable))

    def _check_file(self) -> None:
        for line in export_file.read(self._file):
            if isinstance(line, SubjectLine):
                if self._subjects.setdefault(line.subject_id, line) is not line:
                    raise damaged(f"subject {line.subject_id!r} comes twice")
            elif line.subject_id not in self._subjects or line.template_id in self._owners:
                raise damaged(f"template {line.template_id} has no subject, or comes twice")
            else:
                self._embedding(line)
                self._owners[line.template_id] = line.subject_id
                self._walks.add((line.subject_id, digest_of(line.frames)))
                if not self._store.takes_gei and holds_gei(line.frames):
                    self._unusable.add(line.template_id)

    def _check_gallery(self) -> None:
        """Two galleries may use one id for two people. A shared walk shows that it is one, as
        does the time of creation for a subject who has no walks."""
        query = (
            select(subjects.c.subject_id, subjects.c.created_at, templates.c.digest)
            .select_from(subjects.outerjoin(templates))
            .join(galleries, galleries.c.id == subjects.c.gallery)
            .where(galleries.c.name == self._gallery)
        )
        same = defaultdict[str, bool](bool)
        with self._ledger.database.reading() as connection:
            for subject_id, created_at, digest in connection.execute(query):
                if digest:
                    same[subject_id] |= (subject_id, digest) in self._walks
                elif line := self._subjects.get(subject_id):
                    same[subject_id] = line.created_at == created_at
        clashes = sorted({id for id in self._owners.values() if not same.get(id, True)})
        if clashes:
            raise Conflict(
                "subject_conflict",
                f"{len(clashes)} of the file's subject ids, such as {clashes[0]!r}, are in the "
                "gallery with none of its walks, and may be other people. Use a new gallery.",
            )

    def _embedding(self, line: TemplateLine) -> Floats | None:
        """Only this model's are taken, since no other's can be checked."""
        if (data := line.embeddings.get(self._store.model_id)) is None:
            return None
        if len(data) == 2 * np.prod(self._store.shape):
            embedding = unpack_vectors([data]).reshape(self._store.shape)
            if np.linalg.norm(embedding) < MAX_LENGTH:
                return embedding
        raise damaged(f"template {line.template_id} has an unusable embedding")

    def _add(
        self, bare: Sequence[str], lines: Sequence[TemplateLine], connection: Connection
    ) -> Event:
        gallery, _ = changes.lock_or_create(connection, self._gallery)
        present = set(
            connection.scalars(
                select(templates.c.template_id).where(
                    templates.c.gallery == gallery,
                    templates.c.template_id.in_([line.template_id for line in lines]),
                )
            )
        )
        lines = [line for line in lines if line.template_id not in present]
        rows = self._add_subjects(connection, gallery, [*bare, *(t.subject_id for t in lines)])
        new = [
            NewTemplate(
                rows[t.subject_id], t.template_id, t.created_at, t.frames, self._embedding(t)
            )
            for t in lines
        ]
        # A walk that was erased and enrolled again has another id. An earlier release's gallery
        # may hold one twice, and is imported whole.
        held = select(templates.c.subject, templates.c.digest, templates.c.template_id)
        known = {
            (subject, digest)
            for subject, digest, template_id in connection.execute(
                held.where(templates.c.subject.in_(rows.values()))
            )
            if template_id not in self._owners
        }
        new = [t for t in new if (t.subject, digest_of(t.packed_frames)) not in known]
        if new:
            insert_templates(connection, self._store, gallery, new)
        lacking = {t.template_id for t in new if t.embedding is None} - self._unusable
        details = {"templates": len(new), "to_embed": len(lacking)}
        return Event("import", self._gallery, details=details)

    def _add_subjects(
        self, connection: Connection, gallery: int, ids: Collection[str]
    ) -> dict[str, int]:
        """One that exists keeps its name and metadata."""
        lines = [self._subjects[subject_id] for subject_id in dict.fromkeys(ids)]
        if not lines:
            return {}
        connection.execute(
            upsert(connection, subjects).on_conflict_do_nothing(),
            [
                line.model_dump(exclude={"type"})
                | {"gallery": gallery, "folded": folded(line.subject_id, line.name)}
                for line in lines
            ],
        )
        query = select(subjects.c.subject_id, subjects.c.id).where(
            subjects.c.gallery == gallery, subjects.c.subject_id.in_(ids)
        )
        return dict(connection.execute(query).all())


def _batches(items: Iterator[T]) -> Iterator[list[T]]:
    return iter(lambda: list(islice(items, WRITTEN_AT_ONCE)), [])
