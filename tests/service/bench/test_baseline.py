"""The baseline does the same work as the service, or a speed-up would mean nothing."""

import numpy as np
import pytest
import torch

from gaitid.bench import baseline, inputs
from gaitid_model.bundle import WEIGHTS
from gaitid_model.distance import distances, relative_error
from gaitid_model.networks.weights import load_network
from gaitid_model.session import Session
from tests import walks

CPU = torch.device("cpu")


def test_its_frames_are_the_services_where_there_is_no_speck():
    for walk in inputs.drawn(2):
        theirs = baseline.preprocess(baseline.unzip(inputs.as_zip(walk.files)))
        np.testing.assert_array_equal(theirs, walk.read())


def test_recorded_walks_keep_their_order_and_are_of_the_benchmarks_lengths(casia):
    for walk in inputs.recorded(casia / "casia-a", 3):
        assert inputs.SHORTEST <= len(walk.pictures) <= inputs.LONGEST
        assert "jerky" not in walks.read(walk.files).quality.warnings


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["eager", "exported"])
def test_its_parts_of_one_window_join_to_the_services_embedding(small, form):
    embed, window = getattr(baseline.Network(small.files[WEIGHTS], CPU), form)(), walks.normalised()
    join = load_network(small.files[WEIGHTS]).join.requires_grad_(False)
    joined = join(embed(window)[None])[0].numpy()
    assert relative_error(joined, Session(small, "cpu", 1)(window[None])[0]) < 1e-4


def test_its_search_gives_the_exact_order():
    embeddings = np.random.default_rng(0).standard_normal((300, 8, 16), np.float32)
    probe, templates = embeddings[0], embeddings[1:]
    gallery = baseline.Gallery(np.array_split(templates, 4), CPU)
    expected = distances(probe, templates).argsort()[:5].tolist()
    for search in (gallery.search, gallery.search_tuned):
        assert search(torch.from_numpy(probe)) == expected
