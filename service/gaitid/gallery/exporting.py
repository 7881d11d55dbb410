"""Read a gallery for export, a page at a time, so that no transaction holds up a delete."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, RowMapping, func, select

from gaitid.errors import Conflict, NotFound
from gaitid.gallery import changes, export_file
from gaitid.gallery.export_file import Line, SubjectLine, TemplateLine
from gaitid.storage.database import Database
from gaitid.storage.ledger import Caller, Event, Ledger
from gaitid.storage.pages import read_page
from gaitid.storage.schema import audit, embeddings, frames, subjects, templates

PAGE = 100


def export(ledger: Ledger, caller: Caller, name: str, with_embeddings: bool) -> Iterator[bytes]:
    with ledger.database.reading() as connection:
        start = connection.scalar(select(func.max(audit.c.id))) or 0
        gallery = changes.find(connection, name)

    def pages() -> Iterator[list[Line]]:
        yield from _pages(ledger.database, gallery, with_embeddings)
        with ledger.database.reading() as connection:
            erasing = select(audit).filter_by(action="delete_gallery", gallery=name)
            begun = connection.execute(erasing.where(audit.c.id > start).limit(1)).first()
            # What is left of a gallery must not pass for a backup of it.
            if begun or changes.find(connection, name) != gallery:
                raise NotFound("gallery_not_found", f"Gallery {name!r} was erased meanwhile.")

    ledger.record(caller, Event("export", name, details={"embeddings": with_embeddings}))
    return export_file.write(name, pages())


def _pages(database: Database, gallery: int, with_embeddings: bool) -> Iterator[list[Line]]:
    """By template, so that a merge meanwhile cannot lose one. Subjects without any come last."""
    written: dict[str, int] = {}
    by_template = (
        select(subjects, templates.c.template_id, templates.c.created_at.label("enrolled_at"))
        .add_columns(frames.c.data)
        .select_from(templates.join(subjects).join(frames))
    )
    for table, query in ((templates, by_template), (subjects, select(subjects))):
        cursor: str | None = "0"
        while cursor:
            with database.reading() as connection:
                ours = query.where(table.c.gallery == gallery)
                rows, cursor = read_page(connection, ours, table.c.id, cursor, PAGE)
                wanted = rows if table is templates and with_embeddings else []
                stored = _embeddings(connection, wanted)
            lines: list[Line] = []
            for row in rows:
                if row["subject_id"] not in written:
                    lines.append(_subject(row))
                if written.setdefault(row["subject_id"], row["id"]) != row["id"]:
                    # It was erased and enrolled again, perhaps for another person.
                    raise Conflict(
                        "subject_conflict", "An id was used again meanwhile. Export again."
                    )
                if table is templates:
                    lines.append(_template(row, stored[row["cursor"]]))
            yield lines


def _embeddings(connection: Connection, rows: Sequence[RowMapping]) -> dict[int, dict[str, bytes]]:
    found: dict[int, dict[str, bytes]] = defaultdict(dict)
    query = select(embeddings).where(embeddings.c.template.in_([row["cursor"] for row in rows]))
    for row in connection.execute(query.execution_options(binary=True)):
        found[row.template][row.model_id] = row.data
    return found


def _subject(row: RowMapping) -> SubjectLine:
    return SubjectLine.model_construct(**row)


def _template(row: RowMapping, stored: dict[str, bytes]) -> TemplateLine:
    return TemplateLine.model_construct(
        subject_id=row["subject_id"],
        template_id=row["template_id"],
        created_at=row["enrolled_at"],
        frames=row["data"],
        embeddings=stored,
    )
