from datetime import timedelta

import pytest
from sqlalchemy import select, update

from gaitid.storage import schema
from gaitid.storage.audit import forget_old
from gaitid.storage.ledger import Event
from tests.galleries import CALLER


@pytest.mark.parametrize(("audit_days", "kept"), [(30, [0, 2]), (0, [0, 2, 31])])
def test_audit_entries_last_as_long_as_is_set_and_replays_a_day(service, audit_days, kept):
    for row, age in enumerate((0, 2, 31), 1):
        service.ledger.record(CALLER.once(str(age), []), Event("export", details={"age": age}))
        with service.database.writing() as connection:
            for table in (schema.audit, schema.replays):
                then = schema.now() - timedelta(age)
                connection.execute(update(table).where(table.c.id == row), {"created_at": then})
    forget_old(service.database, audit_days)
    with service.database.reading() as connection:
        for table, ages in ((schema.audit, kept), (schema.replays, [0])):
            assert sorted(d["age"] for d in connection.scalars(select(table.c.details))) == ages
