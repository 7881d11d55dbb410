from itertools import pairwise

import numpy as np
import pytest

from gaitid_model.bundle import Bundle
from gaitid_model.calibration import Sample, calibrate, check_enough
from gaitid_model.distance import distance_matrix, distances
from gaitid_model.errors import CalibrationError
from gaitid_model.gei import gei, gei_differences
from gaitid_model.projection import Projection
from gaitid_model.threshold import Strangers
from tests import walks


def people(random, subjects, each):
    """Embeddings scattered around each subject's own centre."""
    centres = random.standard_normal((subjects, 1, 4, 16))
    embeddings = centres + 0.5 * random.standard_normal((subjects, each, 4, 16))
    return embeddings.reshape(-1, 4, 16).astype(np.float32), np.repeat(np.arange(subjects), each)


@pytest.fixture(scope="module")
def strangers():
    embeddings, labels = people(np.random.default_rng(0), 60, 16)
    distances = distance_matrix(embeddings, embeddings)
    return Strangers.fit(distances, np.ones_like(distances), labels, margin=0)


def test_the_distance_is_the_mean_over_parts_not_flat():
    probe, templates = (
        np.zeros((2, 2), np.float32),
        np.float32([[[3, 4], [0, 1]], [[0, 0], [0, 0]]]),
    )
    assert distances(probe, templates).tolist() == [3, 0]
    assert distance_matrix(probe[None], templates).tolist() == [[3, 0]]


@pytest.mark.parametrize(("subjects", "each"), [(60, 4), (60, 16), (400, 4)])
def test_about_the_stated_share_of_new_strangers_match(strangers, subjects, each):
    random = np.random.default_rng(1)
    gallery, probes = people(random, subjects, each)[0], people(random, 4000, 1)[0]
    nearest = distance_matrix(probes, gallery).min(axis=1)
    matched = np.mean(nearest <= strangers.threshold(0.05, subjects, subjects * each))
    assert 0.025 < matched < 0.1


def test_the_threshold_tightens_as_a_gallery_grows(strangers):
    sizes = [(60, 240), (60, 600), (61, 601), (61, 6000), (5000, 10_939), (5000, 10**6)]
    thresholds = [strangers.threshold(0.01, *size) for size in sizes]
    assert all(later < earlier for earlier, later in pairwise(thresholds))


def test_a_small_gallery_gets_no_looser_threshold(strangers):
    at_calibration = strangers.threshold(0.01, 60, 240)
    assert strangers.threshold(0.01, 1, 1) == strangers.threshold(0.01, 0, 0) == at_calibration


def test_pairs_that_look_alike_and_come_nearer_get_a_tighter_threshold():
    embeddings, labels = people(np.random.default_rng(0), 60, 16)
    views = np.arange(len(labels)) % 8
    same_view = views[:, None] == views
    distances = distance_matrix(embeddings, embeddings) * np.where(same_view, 0.8, 1)
    differences = (
        np.where(same_view, 0.1, 0.3) + np.random.default_rng(0).random(distances.shape) / 100
    )
    likeness = Strangers.fit(distances, differences, labels, margin=0).likeness
    assert likeness.share(np.float32([0.103, 0.31])) == pytest.approx([0.8, 1], abs=0.04)


def test_only_two_short_sequences_tighten_the_threshold(strangers):
    short, whole = walks.normalised(frames=20), walks.normalised()
    assert strangers.share(short, whole) == strangers.share(whole, short) == 1
    assert strangers.share(short, short) == pytest.approx(0.85)


def test_a_walk_looks_like_its_mirror_image():
    image = gei(walks.normalised())
    differences = gei_differences(image[None], np.stack([image[:, ::-1], image * 0]))
    assert differences[0] == pytest.approx([0, np.sqrt((image**2).mean())], abs=1e-3)


def test_the_projection_keeps_distances_within_the_space_it_was_fitted_on():
    random = np.random.default_rng(0)
    points = random.standard_normal((300, 20)) @ random.standard_normal((20, 512))
    points = points.astype(np.float32).reshape(300, 8, 64)
    projection = Projection.from_bytes(Projection.fit(points[:200]).to_bytes())
    assert projection.dimensions == 20
    for a, b in pairwise(points[200:]):
        length = np.linalg.norm(projection(a) - projection(b))
        assert length == pytest.approx(np.linalg.norm(a - b), rel=0.01)


def run(bundle, embeddings, labels):
    samples = [Sample(str(n), x, x) for n, x in zip(labels, embeddings, strict=True)]
    return calibrate(bundle, for_threshold=samples, for_projection=samples, description="generated")


@pytest.mark.parametrize(("subjects", "each"), [(5, 100), (12, 2)])
def test_too_few_sequences_are_refused(subjects, each):
    with pytest.raises(CalibrationError, match="too few"):
        check_enough([str(subject) for subject in range(subjects)] * each)


@pytest.mark.parametrize(
    ("subjects", "each", "margin"), [(3, 2, 0.273), (10, 12, 0.057), (25, 40, 0.01)]
)
def test_a_smaller_sample_and_a_join_get_a_wider_margin(small, subjects, each, margin):
    sample = people(np.random.default_rng(0), subjects, each)
    assert run(Bundle.load("dcrm"), *sample).calibration.strangers.margin == margin
    assert run(small, *sample).calibration.strangers.margin == pytest.approx(margin + 0.03)


def test_one_sequence_under_two_subjects_is_refused(small):
    embeddings, labels = people(np.random.default_rng(0), 20, 4)
    embeddings[-1] = embeddings[0]
    with pytest.raises(CalibrationError, match="same embedding"):
        run(small, embeddings, labels)
