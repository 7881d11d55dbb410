"""Lists that are read a page at a time, in the order of their rows."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, RowMapping, Select


def read_page(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    row: ColumnElement[int],
    cursor: str | None,
    limit: int,
    *,
    newest_first: bool = False,
) -> tuple[Sequence[RowMapping], str | None]:
    """The rows after `cursor`, and the next cursor. That is a row's number, and names nobody."""
    if cursor:
        query = query.where(row < int(cursor) if newest_first else row > int(cursor))
    query = query.add_columns(row.label("cursor")).order_by(row.desc() if newest_first else row)
    rows = connection.execute(query.limit(limit + 1)).mappings().all()
    return rows[:limit], str(rows[limit - 1]["cursor"]) if len(rows) > limit else None
