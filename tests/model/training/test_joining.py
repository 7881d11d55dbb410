import numpy as np
import pytest
import torch

from gaitid_model.bundle import WEIGHTS
from gaitid_model.distance import distance_matrix
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.networks.sources import Source, read_source
from gaitid_model.networks.weights import load_network, save_network
from gaitid_model.training import joining, trainer
from tests import runs

PARTS, CHANNELS = 16, 32
TRAITS, PATTERNS = np.split(np.random.default_rng(0).standard_normal((26, PARTS, CHANNELS)), [20])


def people(seed, subjects, each):
    """Six patterns move all parts together, further than people lie apart."""
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(subjects), each)
    own = np.tensordot(random.normal(0, 0.4, (subjects, len(TRAITS))), TRAITS, 1)[labels]
    moved = np.tensordot(random.normal(0, 1, (len(labels), len(PATTERNS))), PATTERNS, 1)
    return (5 + own + moved + random.normal(0, 0.2, own.shape)).astype(np.float32), labels


def joined(join, embeddings):
    return join(torch.from_numpy(embeddings)).detach().numpy()


def rank1(embeddings, labels):
    nearest = distance_matrix(embeddings[1::2], embeddings[::2]).argmin(axis=1)
    return np.mean(labels[::2][nearest] == labels[1::2])


def test_a_join_tells_new_people_apart_whom_the_parts_confuse():
    join, (new, labels) = joining.fit_join(*people(1, 60, 10)), people(2, 40, 2)
    assert rank1(new, labels) < 0.5 and rank1(joined(join, new), labels) > 0.9


def test_its_vectors_are_centred_and_as_long_as_a_part():
    embeddings, labels = people(1, 60, 10)
    vectors = joined(joining.fit_join(embeddings, labels), embeddings)
    length = np.linalg.norm(embeddings - embeddings.mean(axis=0), axis=2).mean()
    assert np.linalg.norm(vectors, axis=2).mean() == pytest.approx(length, rel=1e-3)
    assert np.linalg.norm(vectors.mean(axis=0)) < 0.02 * length


def test_a_part_that_is_dead_or_only_noise_gets_little_weight():
    embeddings, labels = people(1, 30, 40)
    embeddings[:, 0] = 30.1
    embeddings[:, 1] = np.random.default_rng(0).normal(0, 50, embeddings[:, 1].shape)
    weights = joining.fit_join(embeddings, labels).reduce.norm(dim=(1, 2))
    assert weights[0] < 0.1 * weights[2:].min() and weights[1] < 0.6 * weights[2:].min()


def test_the_windows_are_the_same_for_a_seed_and_shared_evenly_among_the_subjects():
    (one, subjects), (again, _) = (
        (np.stack(list(windows)), subjects)
        for windows, subjects in (joining.draw_windows(runs.sequences(), 42, 0) for _ in range(2))
    )
    assert one.shape == (40, 48, 64, 44) and np.bincount(subjects).tolist() == [10] * 4
    np.testing.assert_array_equal(one, again)


@pytest.mark.parametrize(("scores", "kept"), [((50, 60), True), ((50, 40), False)])
def test_a_run_keeps_its_join_unless_validation_is_worse(tmp_path, monkeypatch, scores, kept):
    monkeypatch.setattr(joining, "has_enough", lambda _: True)
    measured = iter(scores)
    monkeypatch.setattr(trainer, "leave_one_walk_out", lambda *_: (90, next(measured)))
    changes, held_out = {"running.join_windows": 32, "steps": 1}, runs.sequences(range(10, 13))
    run = runs.trainer(tmp_path, changes, held_out=held_out)
    run.train()
    bundle = run.bundle()
    assert bundle.manifest.embedding_shape == (1 if kept else 64, 8)
    assert ("fitted to 32 windows" in bundle.manifest.origin) == kept
    assert bundle.projection(bundle.known_answer[1]).shape == (bundle.projection.dimensions,)
    assert [row.get("joined") for row in runs.log(tmp_path) if "rank1" in row] == [None, True]
    bare = load_network(bundle.files[WEIGHTS]).unjoined()
    assert save_network(bare) == read_source(tmp_path).weights


@pytest.mark.parametrize("fault", ["constant embeddings", "rounding"])
def test_a_run_whose_join_fails_gets_its_bundle_without_one(tmp_path, monkeypatch, fault):
    monkeypatch.setattr(joining, "has_enough", lambda _: True)
    if fault == "rounding":
        monkeypatch.setattr(trainer, "JOIN_ERROR_SHARE", 0)
    else:
        ones = np.ones((64, 8), np.float32)
        monkeypatch.setattr(joining, "embed_windows", lambda _, __, each: (ones for _ in each))
    said = []
    monkeypatch.setattr(runs.Silent, "say", lambda _, text: said.append(text))
    run = runs.trainer(tmp_path, {"running.join_windows": 16, "steps": 1})
    run.train()
    assert run.bundle().files[WEIGHTS] == read_source(tmp_path).weights
    assert said[-1].startswith("The bundle gets no join, which failed")


def test_fine_tuning_changes_the_network_under_a_frozen_join(tmp_path):
    start = Source(save_network(GaitASMS(1, stride=2, joined=True)))
    changes = {"network": {"stride": 2, "joined": True}, "batch.bands": 1}
    runs.trainer(tmp_path, changes | {"optimiser.frozen": []}, init=start).train()
    before, now = (load_network(source.weights) for source in (start, read_source(tmp_path)))
    assert now.join.mix.equal(before.join.mix) and not now.part_fc.equal(before.part_fc)
