"""The models whose embeddings are stored, and deleting those of one that is out of use."""

from pydantic import BaseModel, Field
from sqlalchemy import Connection, delete, func, select

from gaitid.errors import Conflict
from gaitid.storage.database import Database
from gaitid.storage.ledger import Caller, Event, Ledger
from gaitid.storage.schema import embeddings, projections

PRUNED_AT_ONCE = 500


class ModelRecord(BaseModel):
    model: str
    templates: int = Field(description="How many have an embedding of this model.")
    in_use: bool = Field(description="By the replica that answers.")


def stored_models(database: Database, in_use: str) -> list[ModelRecord]:
    query = select(embeddings.c.model_id, func.count()).group_by(embeddings.c.model_id)
    with database.reading() as connection:
        counts = {in_use: 0} | dict(connection.execute(query).all())
    return [ModelRecord(model=m, templates=n, in_use=m == in_use) for m, n in counts.items()]


def prune(ledger: Ledger, caller: Caller, model_id: str, in_use: str) -> int:
    """Returns the number of embeddings that it deleted. The frames stay."""
    last = 0

    def work(connection: Connection) -> Event:
        nonlocal last
        rows = connection.scalars(
            select(embeddings.c.template)
            .where(embeddings.c.model_id == model_id, embeddings.c.template > last)
            .order_by(embeddings.c.template)
            .limit(PRUNED_AT_ONCE)
        ).all()
        for table in (embeddings, projections):
            connection.execute(
                delete(table).where(table.c.model_id == model_id, table.c.template.in_(rows))
            )
        last, done = max(rows, default=last), len(rows) < PRUNED_AT_ONCE
        details = {"model": model_id, "templates": len(rows), "done": done}
        return Event("prune_model", details=details)

    if model_id == in_use:
        raise Conflict("model_in_use", "The service runs this model. Start it with another first.")
    return ledger.erase_in_steps(caller, work)
