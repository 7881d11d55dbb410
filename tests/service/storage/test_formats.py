"""What each release stored opens whole. The folders beside this file were written by the service.

Each holds walker 1 (named), walker 2, and in the gallery `annex` walker 3 under walker 1's id.
From revision 0003 and format 2 on, walker 2 has a GEI as well. `FIRST_SMALL` enrolled them all.
"""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import MetaData, Uuid, create_engine, text

from gaitid.bench.served import running
from gaitid.gallery.importing import Import
from gaitid.gallery.search import Probe
from gaitid.storage.database import Database, locate
from gaitid_model.calibration import Sample, calibrate
from gaitid_model.distance import relative_error
from gaitid_model.export import export
from gaitid_model.session import Session
from tests import walks
from tests.galleries import CALLER, opened
from tests.walks import upload

HERE = Path(__file__).parent
NAMED = {"name": "Wanderer Ünö 一", "metadata": {"site": "north", "floors": [1, 2]}}
FIRST_SMALL = "gaitasms-00ed1de20664"


def migrations(connection=None):
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "gaitid_migrations:")
    return config


REVISIONS = [step.revision for step in ScriptDirectory.from_config(migrations()).walk_revisions()]


def copy_to_postgres(file, url, revision):
    source, target = create_engine(f"sqlite:///{file}"), create_engine(locate(url, HERE))
    with source.connect() as old, target.begin() as new:
        command.upgrade(migrations(new), revision)
        tables = MetaData()
        tables.reflect(new, only=lambda name, _: name != "alembic_version")
        for table in tables.sorted_tables:
            for column in (column for column in table.c if isinstance(column.type, Uuid)):
                column.type = Uuid()
            if rows := old.execute(table.select()).mappings().all():
                new.execute(table.insert(), rows)
            if rows and "id" in table.c:
                new.execute(
                    text(f"SELECT setval('{table.name}_id_seq', max(id)) FROM {table.name}")
                )
    source.dispose()
    target.dispose()


def templates_in(file):
    engine = create_engine(f"sqlite:///{file}")
    with engine.connect() as connection:
        ids = connection.scalars(text("SELECT template_id FROM templates")).all()
    engine.dispose()
    return sorted(ids)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("revision", REVISIONS)
def test_a_data_folder_of_every_revision_opens_whole(revision, kind, tmp_path, request, small):
    file = shutil.copytree(HERE / f"revision-{revision}", tmp_path / "data") / "gaitid.db"
    stored, url = templates_in(file), ""
    if kind == "postgres":
        copy_to_postgres(file, url := request.getfixturevalue("postgres"), revision)
    with running(tmp_path, model="small", database_url=url) as server:
        listed = []
        for gallery, subject_id, walker in (
            ("default", "walker-1", 1),
            ("default", "walker-2", 2),
            ("annex", "walker-1", 3),
        ):
            nearest = server.identify(upload(walker), gallery=gallery)["candidates"][0]
            assert nearest["subject_id"] == subject_id and nearest["distance"] < 0.01
            assert server.enroll(subject_id, upload(walker), gallery=gallery)["duplicate"]
            page = server.client.get(f"/subjects/{subject_id}/templates?gallery={gallery}").json()
            listed += [template["template_id"].replace("-", "") for template in page["templates"]]
        assert sorted(listed) == stored
        models = {m["model"]: m["templates"] for m in server.client.get("/models").json()["models"]}
        walks_stored = 4 if revision == "0001" else 3
        assert models == dict.fromkeys([FIRST_SMALL, small.manifest.model_id], walks_stored)
        [named] = server.client.get("/subjects", params={"search": "üNÖ"}).json()["subjects"]
        assert NAMED.items() <= named.items()

        assert not server.enroll("walker-4", upload(4))["duplicate"]
        assert server.client.delete("/subjects/walker-1").status_code == 204
        assert server.identify(upload(1))["decision"] == "unknown"
        assert server.client.get("/check").json()["ok"]


def test_a_migration_keeps_ids_from_being_used_twice(first_revision):
    with closing(Database(None, first_revision)) as database, database.reading() as connection:
        counted = dict(connection.execute(text("SELECT name, seq FROM sqlite_sequence")).all())
    assert {"api_keys": 1, "subjects": 4, "templates": 4}.items() <= counted.items()


@pytest.mark.parametrize(("version", "geis"), [(1, 0), (2, 1)])
def test_an_export_of_every_format_is_imported_whole(version, geis, service, small):
    with (HERE / f"export-{version}.jsonl").open("rb") as file:
        done = Import(service.ledger, service.store, "g", file).run(CALLER)
    assert (done.subjects, done.added, done.to_embed, done.unusable) == (2, 2 + geis, 2, geis)
    frames = walks.normalised(1)
    probe = Probe(frames, Session(small, "int8", 1)(frames[None])[0])
    hit = service.searcher.identify("g", probe, 1).match
    assert hit.subject == ("walker-1", *NAMED.values()) and hit.distance < 0.01
    [kept] = service.store.frames(service.store.templates_of("g", "walker-1").digests).values()
    np.testing.assert_array_equal(kept, frames)


def test_the_model_that_enrolled_them_reads_the_stored_embeddings(shared, tmp_path):
    weights = (shared / "weights/gaitasms-small.safetensors").read_bytes()
    first, _ = export(weights, origin="", terms="")
    points = np.random.default_rng(0).standard_normal((12, 64, 128), np.float32)
    samples = [Sample(str(n % 4), x, x) for n, x in enumerate(points)]
    first = calibrate(first, for_threshold=samples, for_projection=samples, description="")
    first.save(tmp_path / "first")
    assert first.manifest.model_id == FIRST_SMALL
    expected = Session(first, "cpu", 1)(walks.normalised(1)[None])[0]
    data = shutil.copytree(HERE / "revision-0001", tmp_path / "data")
    with opened(data, model=str(tmp_path / "first")) as service:
        for version in (1, 2):
            with (HERE / f"export-{version}.jsonl").open("rb") as file:
                done = Import(service.ledger, service.store, f"g{version}", file).run(CALLER)
            assert done.to_embed == 0
        for gallery in ("default", "g1", "g2"):
            rows = service.store.templates_of(gallery, "walker-1").digests
            stored = service.store.embeddings(list(rows)).values()
            assert min(relative_error(embedding, expected) for embedding in stored) < 1e-3
