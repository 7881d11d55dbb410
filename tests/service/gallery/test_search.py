import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from gaitid.gallery import store
from gaitid_model.bundle import Bundle
from gaitid_model.distance import distances
from tests.galleries import FRAMES, add, found, opened, points, search


def test_results_equal_an_exhaustive_exact_search(service, embeddings, monkeypatch):
    monkeypatch.setattr(store, "PAGE", 64)
    ids = [add(service, str(n % 70), embeddings[n]) for n in range(280)]
    for probe in embeddings[280:]:
        exact, expected = distances(probe, embeddings[:280]), {}
        for n in exact.argsort():
            expected.setdefault(n % 70, (str(n % 70), ids[n], pytest.approx(exact[n], rel=1e-3)))
        hits = search(service, probe, 5).hits
        ranked = [(hit.subject.subject_id, hit.template_id, hit.distance) for hit in hits]
        assert ranked == [*expected.values()][:5]


def test_the_exact_distance_of_parts_overrules_the_flat_one(tmp_path):
    embeddings = points(Bundle.load("dcrm"), 2)
    probe, one_part = embeddings[0], embeddings[0].copy()
    one_part[0] = embeddings[1, 0]
    everywhere = probe + 0.12 * (embeddings[1] - probe)
    assert np.linalg.norm(everywhere - probe) < np.linalg.norm(one_part - probe)
    with opened(tmp_path, model="dcrm") as service:
        add(service, "flat", everywhere)
        add(service, "exact", one_part)
        assert found(service, probe, 1) == ["exact"]


def test_one_subjects_many_templates_do_not_crowd_out_the_others(service, embeddings):
    for n in range(200):
        add(service, "many", embeddings[0] + 0.01 * embeddings[n])
    for n in (1, 2):
        add(service, f"far-{n}", embeddings[n])
    names = found(service, embeddings[0])
    assert names[0] == "many" and sorted(names[1:]) == ["far-1", "far-2"]


def test_every_concurrent_enrolment_is_found_at_once(service, embeddings):
    def enroll_and_find(n):
        template_id = add(service, str(n % 5), embeddings[n])
        return search(service, embeddings[n], 1).hits[0].template_id == template_id

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(enroll_and_find, range(120)))


def test_the_threshold_follows_the_size_of_its_own_gallery(small, service, embeddings):
    for n in range(60):
        add(service, str(n), embeddings[n], "large", FRAMES)
    add(service, "0", embeddings[0], "small", FRAMES)
    large, little = (search(service, embeddings[0], 5, name) for name in ("large", "small"))
    strangers = small.calibration.strangers
    assert large.threshold == strangers.threshold(0.01, 60, 60) * strangers.share(FRAMES, FRAMES)
    assert large.threshold < little.threshold
    assert len(little.hits) == 1


def test_a_database_restored_under_a_running_service_never_names_the_wrong_person(
    tmp_path, embeddings
):
    with opened(tmp_path) as service:

        def hits(n):
            return [
                (hit.subject.subject_id, hit.distance < 0.01)
                for hit in search(service, embeddings[n], 5).hits
            ]

        live, backup = sqlite3.connect(tmp_path / "gaitid.db"), sqlite3.connect(":memory:")
        with closing(live), closing(backup):
            add(service, "kept", embeddings[0])
            live.backup(backup)
            add(service, "lost", embeddings[1])
            assert hits(1) == [("lost", True), ("kept", False)]
            backup.backup(live)
            add(service, "new", embeddings[2])
            assert sorted(hits(1)) == [("kept", False), ("new", False)]
            assert hits(2)[0] == ("new", True)
            backup.backup(live)
            assert hits(2) == [("kept", False)]
