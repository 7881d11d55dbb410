"""Each gallery's log of the templates that were added, moved or deleted, which indexes follow.

A write first locks its gallery's row. So a gallery's revisions commit in order, and a reader that
has seen one has seen all before it.
"""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, and_, bindparam, delete, insert, select, update

from gaitid.errors import NotFound
from gaitid.gallery.texts import DEFAULT_GALLERY
from gaitid.storage.database import upsert
from gaitid.storage.schema import changes, galleries

# An index that is further behind is built again.
KEPT = 20_000
UNUSED = 0


class Position(NamedTuple):
    revision: int
    stamp: int


class Head(NamedTuple):
    """A gallery, and how far its log has come."""

    gallery: int
    name: str
    position: Position


HEADS = select(galleries.c.id, galleries.c.name, changes.c.revision, changes.c.stamp).join(
    changes, and_(changes.c.gallery == galleries.c.id, changes.c.revision == galleries.c.revision)
)
HEAD = HEADS.where(galleries.c.name == bindparam("name"))


def heads(connection: Connection, name: str | None = None) -> list[Head]:
    rows = connection.execute(HEADS) if name is None else connection.execute(HEAD, {"name": name})
    return [Head(row[0], row[1], Position(*row[2:])) for row in rows]


def find(connection: Connection, name: str, *, lock: bool = False) -> int:
    """A gallery's row. The default gallery always exists, but is `UNUSED` until a write."""
    query = select(galleries.c.id).where(galleries.c.name == name)
    gallery = connection.scalar(query.with_for_update(key_share=True) if lock else query)
    if gallery is None and name != DEFAULT_GALLERY:
        raise no_gallery(name)
    return gallery or UNUSED


def lock_or_create(connection: Connection, name: str) -> tuple[int, bool]:
    """The gallery's row, and whether it is new."""
    gallery, revision = connection.execute(
        upsert(connection, galleries)
        .on_conflict_do_update(index_elements=["name"], set_={"revision": galleries.c.revision})
        .returning(galleries.c.id, galleries.c.revision),
        {"name": name, "revision": 0},
    ).one()
    if not revision:
        record(connection, gallery, [None])
    return gallery, not revision


def record(connection: Connection, gallery: int, templates: Sequence[int | None]) -> None:
    if not templates:
        return
    last = connection.execute(
        update(galleries)
        .where(galleries.c.id == gallery)
        .values(revision=galleries.c.revision + len(templates))
        .returning(galleries.c.revision)
    ).scalar_one()
    rows = [
        {"gallery": gallery, "revision": revision, "stamp": secrets.randbits(63), "template": row}
        for revision, row in enumerate(templates, last - len(templates) + 1)
    ]
    connection.execute(insert(changes), rows)
    connection.execute(
        delete(changes).where(changes.c.gallery == gallery, changes.c.revision <= last - KEPT)
    )


def since(
    connection: Connection, gallery: int, position: Position
) -> tuple[Position, set[int]] | None:
    """The log's end and the templates that changed, or `None` if it does not hold `position`."""
    rows = connection.execute(
        select(changes.c.revision, changes.c.stamp, changes.c.template)
        .where(changes.c.gallery == gallery, changes.c.revision >= position.revision)
        .order_by(changes.c.revision)
    ).all()
    if not rows or rows[0][:2] != position:
        return None
    return Position(*rows[-1][:2]), {row.template for row in rows[1:]} - {None}


def no_gallery(name: str) -> NotFound:
    return NotFound("gallery_not_found", f"There is no gallery {name!r}.")
