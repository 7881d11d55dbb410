import subprocess
import sys
import zlib
from contextlib import closing

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import func, select, text

from gaitid.errors import SetupError
from gaitid.gallery import encoding
from gaitid.storage import schema
from gaitid.storage.database import Database
from tests import walks
from tests.galleries import add, opened


@pytest.fixture
def database(database_url, tmp_path):
    with closing(Database(database_url, tmp_path)) as database:
        yield database


def test_the_migrations_build_the_declared_schema(database):
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_processes_that_start_together_all_succeed(database_url):
    code = (
        "import pathlib, sys; from gaitid.storage.database import Database; "
        "Database(sys.argv[1], pathlib.Path())"
    )
    processes = [subprocess.Popen([sys.executable, "-c", code, database_url]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]


def test_a_database_of_a_newer_release_is_left_alone(database, database_url, tmp_path):
    with database.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(SetupError, match="newer gaitid"):
        Database(database_url, tmp_path)


def test_a_write_that_fails_at_its_last_step_leaves_nothing(service, embeddings):
    with service.database.writing() as connection:
        schema.audit.drop(connection)
    with pytest.raises(Exception, match=r"audit|database"):
        add(service, "a", embeddings[0])
    with service.database.reading() as connection:
        for table in (schema.galleries, schema.subjects, schema.templates, schema.frames):
            assert connection.scalar(select(func.count()).select_from(table)) == 0


def test_stored_frames_come_back_exactly(service, embeddings):
    add(service, "a", embeddings[0], frames=walks.normalised())
    [frames] = service.store.frames(service.store.templates_of("g", "a").digests).values()
    np.testing.assert_array_equal(frames, walks.normalised())


def test_a_migration_that_rebuilds_a_sqlite_table_keeps_the_rows_below_it(embeddings, tmp_path):
    with opened(tmp_path) as service:
        database = service.database
        add(service, "a", embeddings[0])
        with database.setting_up() as connection:
            operations = Operations(MigrationContext.configure(connection))
            with operations.batch_alter_table("subjects", recreate="always") as subjects:
                subjects.create_unique_constraint("uq_name", ["name"])
        with database.reading() as connection:
            assert connection.scalar(select(func.count()).select_from(schema.frames)) == 1
            assert connection.scalar(text("PRAGMA foreign_keys")) == 1


def test_the_stored_byte_layouts_are_fixed():
    [frame] = encoding.unpack_frames(zlib.compress(bytes(8) + b"\x20" + bytes(343)))
    assert np.argwhere(frame).tolist() == [[2, 1]]
    assert encoding.unpack_vectors([b"\x00\x3c\x00\xc0"]).tolist() == [[1, -2]]


@pytest.mark.parametrize("url", ["mysql://u:hunter2@h/d", "hunter2", "sqlite://"])
def test_an_unusable_url_is_refused_without_being_shown(url, tmp_path):
    with pytest.raises(SetupError, match="GAITID_DATABASE_URL") as refusal:
        Database(url, tmp_path)
    assert "hunter2" not in str(refusal.value)
