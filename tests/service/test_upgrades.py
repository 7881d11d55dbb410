"""A gallery under another model than the one that enrolled it."""

import time
from dataclasses import replace

import pytest
from sqlalchemy import delete, select

from gaitid.bench.served import running
from gaitid.errors import Unavailable
from gaitid.gallery import pruning
from gaitid.gallery.search import Probe
from gaitid.storage import schema
from gaitid_model.bundle import PROJECTION, Bundle
from tests import walks
from tests.galleries import CALLER, add, found, opened
from tests.walks import upload

WALKERS = range(1, 13)


def variant(bundle, folder, files=(), **fields):
    manifest = bundle.manifest.model_copy(update=fields)
    Bundle(manifest, {**bundle.files, **dict(files)}).save(folder)
    return str(folder)


def stored_models(server):
    models = server.client.get("/models").raise_for_status().json()["models"]
    return {model["model"]: model["templates"] for model in models}


def test_a_start_embeds_again_with_progress_resumes_after_a_kill_and_keeps_the_old_until_pruned(
    tmp_path, database_url, small
):
    old, new = Bundle.load("base"), small.manifest.model_id
    settings = {"model": "small", "database_url": database_url, "api_key": "k", "queue_windows": 16}
    with opened(tmp_path, database_url, model="base") as service:
        for walker in WALKERS:
            # Were the old embeddings compared with anything, everybody would be equally near.
            add(service, str(walker), old.known_answer[1], "default", walks.normalised(walker))

    with running(tmp_path, until="/healthz", **settings) as server:
        while not (done := stored_models(server)[new]):
            time.sleep(0.02)
        refused = server.post("/identify", upload(1))
        server.process.kill()
    assert (refused.status_code, refused.json()["code"]) == (503, "not_ready")
    assert "stored walks to embed" in refused.json()["detail"]
    assert "12 to go" in server.log.read_text()

    with running(tmp_path, **settings) as server:
        assert 0 < int(server.log.read_text().split(" to go")[0].split()[-1]) <= 12 - done
        nearest, second, *_ = server.identify(upload(7))["candidates"]
        assert nearest["subject_id"] == "7" and nearest["distance"] < 0.01 < second["distance"]
        assert stored_models(server) == {old.manifest.model_id: 12, new: 12}
        assert server.client.delete(f"/models/{new}").json()["code"] == "model_in_use"
        assert server.client.delete(f"/models/{old.manifest.model_id}").json() == {"embeddings": 12}
        assert stored_models(server) == {new: 12}
        assert server.identify(upload(7))["subject_id"] == "7"


def test_a_new_projection_of_the_same_model_embeds_nothing(
    service, tmp_path, database_url, small, embeddings
):
    for number in range(20):
        add(service, str(number), embeddings[number])
    turned = replace(small.projection, axes=small.projection.axes[::-1].copy())
    model = variant(small, tmp_path / "bundle", {PROJECTION: turned.to_bytes()})
    with opened(tmp_path, database_url, model=model) as other:
        other.get_ready()
        # These embeddings are not those of their frames, so embedding again would lose them.
        assert found(other, embeddings[13]) == found(service, embeddings[13])
        assert found(other, embeddings[13])[0] == "13"


def test_a_gallery_is_not_searched_while_much_of_it_waits_for_this_model(service, embeddings):
    add(service, "apart", embeddings[0], "other")
    for walker in range(1, 10):
        add(service, str(walker), None, frames=walks.normalised(walker))
    with pytest.raises(Unavailable, match="9 templates of this gallery"):
        found(service, embeddings[0])
    assert found(service, embeddings[0], gallery="other") == ["apart"]
    for walker in range(3, 10):
        service.subjects.erase(CALLER, "g", str(walker))
    assert sorted(found(service, embeddings[0])) == ["1", "2"]


def test_a_running_service_embeds_what_another_model_enrols(tmp_path):
    with opened(tmp_path) as service:
        service.get_ready()
        add(service, "1", None)
        deadline = time.monotonic() + 60
        while not service.store.embeddings([1]):
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_model_that_is_pruned_while_it_serves_still_finds_everybody(service, monkeypatch):
    monkeypatch.setattr(pruning, "PRUNED_AT_ONCE", 1)
    probes = [Probe(f, service.worker.embed(f).result()) for f in map(walks.normalised, (1, 2))]
    for walker, probe in enumerate(probes):
        add(service, str(walker), probe.embedding, frames=probe.frames)
    service.check()
    assert pruning.prune(service.ledger, CALLER, service.model_id, "another") == 2
    with service.database.reading() as connection:
        assert not connection.execute(select(schema.projections)).all()
    hit = service.searcher.identify("g", probes[1], 1).match
    assert hit.subject.subject_id == "1" and hit.distance < 0.01


def test_a_template_that_is_erased_while_it_is_embedded_stays_erased(service, embeddings):
    add(service, "1", None)
    with service.database.writing() as connection:
        connection.execute(delete(schema.templates))
    service.store.add_embeddings({1: embeddings[0]})
    assert service.store.embeddings([1]) == {}
