import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from gaitid.gallery import search
from gaitid.gallery.database import Database
from gaitid.gallery.index import Faiss
from gaitid.gallery.search import Searcher
from gaitid.gallery.store import Store, Subject
from gaitid_model.distance import distances
from tests import walks

FRAMES = walks.normalised(frames=16)


@pytest.fixture
def store(small, database_url, tmp_path):
    with closing(Database(database_url, tmp_path)) as database:
        yield Store(database, small)


@pytest.fixture
def searcher(small, store):
    return Searcher(store, small, Faiss("cpu"), pytest.fail, 0.01)


@pytest.fixture
def embeddings(small):
    """Points in the space that the projection spans, as real embeddings mostly are."""
    axes = small.projection.axes[:30] * small.projection.scales[:30, None]
    points = small.projection.mean + np.random.default_rng(0).normal(0, 5, (300, 30)) @ axes
    return points.astype(np.float32).reshape(300, 64, 128)


def test_results_equal_an_exhaustive_exact_search(store, searcher, embeddings, monkeypatch):
    monkeypatch.setattr(search, "PAGE", 64)
    ids = [store.add("g", Subject(str(n % 70)), FRAMES, embeddings[n]) for n in range(280)]
    for probe in embeddings[280:]:
        exact, expected = distances(probe, embeddings[:280]), {}
        for n in exact.argsort():
            expected.setdefault(n % 70, (str(n % 70), ids[n], pytest.approx(exact[n], rel=1e-3)))
        hits = searcher.search("g", FRAMES, probe, 5).hits
        assert [(hit.subject.subject_id, *hit[1:]) for hit in hits] == [*expected.values()][:5]


def test_the_exact_distance_overrules_the_flat_one(store, searcher, embeddings):
    probe, one_part = embeddings[0], embeddings[0].copy()
    one_part[0] = embeddings[1, 0]
    everywhere = probe + 0.05 * (embeddings[1] - probe)
    assert np.linalg.norm(everywhere - probe) < np.linalg.norm(one_part - probe)
    store.add("g", Subject("flat"), FRAMES, everywhere)
    store.add("g", Subject("exact"), FRAMES, one_part)
    assert searcher.search("g", FRAMES, probe, 1).match.subject_id == "exact"


def test_one_subjects_many_templates_do_not_crowd_out_the_others(store, searcher, embeddings):
    for n in range(200):
        store.add("g", Subject("many"), FRAMES, embeddings[0] + 0.01 * embeddings[n])
    for n in (1, 2):
        store.add("g", Subject(f"far-{n}"), FRAMES, embeddings[n])
    found = [hit.subject.subject_id for hit in searcher.search("g", FRAMES, embeddings[0], 5).hits]
    assert found[0] == "many" and sorted(found[1:]) == ["far-1", "far-2"]


def test_every_concurrent_enrolment_is_found_at_once(store, searcher, embeddings):
    def enroll_and_find(n):
        template_id = store.add("g", Subject(str(n % 5)), FRAMES, embeddings[n])
        return searcher.search("g", FRAMES, embeddings[n], 1).hits[0].template_id == template_id

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(enroll_and_find, range(120)))


def test_the_threshold_follows_the_size_of_its_own_gallery(small, store, searcher, embeddings):
    for n in range(60):
        store.add("large", Subject(str(n)), FRAMES, embeddings[n])
    store.add("small", Subject("0"), FRAMES, embeddings[0])
    large, little = (searcher.search(name, FRAMES, embeddings[0], 5) for name in ("large", "small"))
    strangers = small.calibration.strangers
    assert large.threshold == strangers.threshold(0.01, 60, 60) * strangers.share(FRAMES, FRAMES)
    assert large.threshold < little.threshold
    assert len(little.hits) == 1


def test_a_database_restored_under_a_running_service_never_names_the_wrong_person(
    small, tmp_path, embeddings
):
    with closing(Database(None, tmp_path)) as database:
        store = Store(database, small)
        searcher = Searcher(store, small, Faiss("cpu"), pytest.fail, 0.01)

        def found(n):
            return [
                (hit.subject.subject_id, hit.distance < 0.01)
                for hit in searcher.search("g", FRAMES, embeddings[n], 5).hits
            ]

        live, backup = sqlite3.connect(tmp_path / "gaitid.db"), sqlite3.connect(":memory:")
        with closing(live), closing(backup):
            store.add("g", Subject("kept"), FRAMES, embeddings[0])
            live.backup(backup)
            store.add("g", Subject("lost"), FRAMES, embeddings[1])
            assert found(1) == [("lost", True), ("kept", False)]
            backup.backup(live)
            store.add("g", Subject("new"), FRAMES, embeddings[2])
            assert sorted(found(1)) == [("kept", False), ("new", False)]
            assert found(2)[0] == ("new", True)
            backup.backup(live)
            assert found(2) == [("kept", False)]
