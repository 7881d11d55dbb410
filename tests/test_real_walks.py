"""Real people through HTTP with default settings: what `benchmarks.accuracy` does, but shorter."""

import numpy as np
import pytest

from benchmarks.accuracy import casia_a, casia_b, enroll, score
from benchmarks.harness import as_npy
from gaitid.bench.served import running
from gaitid.datasets.layouts import find_sequences


@pytest.fixture(scope="module")
def server(casia, tmp_path_factory):
    with running(tmp_path_factory.mktemp("real")) as server:
        yield server


def test_casia_b_people_are_known_from_other_views_and_short_clips(server, casia):
    known, views = range(100, 106), ["018", "126"]
    enroll(server, "b", casia_b(casia, known, ["nm-01"], ["036", "090", "144"]))
    whole = score(server, "b", casia_b(casia, known, ["nm-05"], views))
    assert whole["searches"] == whole["first"] == 12 and whole["match"] >= 10
    assert score(server, "b", casia_b(casia, known, ["nm-05"], views, middle=30))["first"] >= 11
    strangers = score(server, "b", casia_b(casia, range(113, 125), ["nm-05"], ["090"]))
    assert (strangers["searches"], strangers["wrong_match"]) == (12, 0)


def test_raw_casia_a_people_are_known_walking_back_and_strangers_are_not(server, casia):
    three = ["a01", "a02", "a03"]
    enroll(server, "a", casia_a(casia, three, [1]))
    known = score(server, "a", casia_a(casia, three, [2]))
    assert known["first"] == 9 and known["match"] >= 7
    strangers = score(server, "a", casia_a(casia, ["a04", "a05"], range(1, 5)))
    assert strangers["searches"] == 24 and strangers["wrong_match"] <= 1


def test_a_gallery_of_one_person_rejects_strangers(server, casia):
    enroll(server, "one", casia_a(casia, ["a01"], [1]))
    strangers = score(server, "one", casia_a(casia, ["a02", "a04"], [1]))
    assert (strangers["searches"], strangers["wrong_match"]) == (6, 0)


def test_long_walks_with_turns_do_not_make_strangers_alike(server, casia):
    def wandering(subject):
        entries = find_sequences(casia / "casia-a", subject)[:6]
        return subject, as_npy(np.concatenate([entry.read().frames for entry in entries]))

    enroll(server, "long", [wandering("a01")])
    strangers = score(server, "long", map(wandering, ["a02", "a03", "a04", "a05"]))
    assert (strangers["searches"], strangers["wrong_match"]) == (4, 0)
