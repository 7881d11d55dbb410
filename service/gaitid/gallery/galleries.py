"""List, create and erase galleries."""

from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, func, select

from gaitid.errors import Conflict
from gaitid.gallery import changes
from gaitid.gallery.texts import DEFAULT_GALLERY
from gaitid.storage.ledger import Caller, Event, Ledger
from gaitid.storage.schema import galleries, subjects, templates

ERASED_AT_ONCE = 500


class GalleryRecord(BaseModel):
    name: str
    subjects: int = 0
    templates: int = 0
    created_at: datetime | None = Field(None, description="Null for an unused default gallery.")


class Galleries:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def all(self, only: str | None = None) -> list[GalleryRecord]:
        sizes = [
            select(func.count()).where(table.c.gallery == galleries.c.id).label(table.name)
            for table in (subjects, templates)
        ]
        query = select(galleries.c.name, galleries.c.created_at, *sizes)
        with self._ledger.database.reading() as connection:
            rows = connection.execute(query.where(galleries.c.name == only) if only else query)
            found = {row["name"]: GalleryRecord(**row) for row in rows.mappings()}
        if only in (None, DEFAULT_GALLERY):
            found.setdefault(DEFAULT_GALLERY, GalleryRecord(name=DEFAULT_GALLERY))
        return [found[name] for name in sorted(found)]

    def get(self, name: str) -> GalleryRecord:
        if not (found := self.all(name)):
            raise changes.no_gallery(name)
        return found[0]

    def create(self, caller: Caller, name: str) -> GalleryRecord:
        def work(connection: Connection) -> Event:
            if name == DEFAULT_GALLERY or not changes.lock_or_create(connection, name)[1]:
                raise Conflict("gallery_exists", f"There is a gallery {name!r} already.")
            return Event("create_gallery", name)

        self._ledger.write(caller, work)
        return self.get(name)

    def erase(self, caller: Caller, name: str) -> None:
        def work(connection: Connection) -> Event:
            gallery = changes.find(connection, name, lock=True)
            some = select(templates.c.id).where(templates.c.gallery == gallery)
            rows = connection.scalars(some.limit(ERASED_AT_ONCE)).all()
            done = len(rows) < ERASED_AT_ONCE
            if done:
                connection.execute(delete(galleries).where(galleries.c.id == gallery))
            else:
                connection.execute(delete(templates).where(templates.c.id.in_(rows)))
                changes.record(connection, gallery, rows)
            return Event("delete_gallery", name, details={"templates": len(rows), "done": done})

        self._ledger.erase_in_steps(caller, work)
