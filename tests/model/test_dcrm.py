from hashlib import sha256

import numpy as np
import pytest
import torch

from gaitid_model.architecture import DcrmArchitecture
from gaitid_model.bundle import WEIGHTS, Bundle
from gaitid_model.distance import relative_error
from gaitid_model.errors import ModelError, TrainingError
from gaitid_model.export import export
from gaitid_model.gei import as_frames, gei
from gaitid_model.networks.dcrm import DCRM
from gaitid_model.networks.embedder import Embedder
from gaitid_model.networks.weights import load_network, save_network
from gaitid_model.sequences import pack
from gaitid_model.session import Session
from gaitid_model.training.augment import mean_frames
from gaitid_model.training.folds import VARIANTS
from gaitid_model.training.recipes import named
from tests import walks


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_every_variant_is_exported_as_pytorch_runs_it(variant):
    torch.manual_seed(0)
    network = DCRM(DcrmArchitecture(width=4, **variant))
    for _ in range(20):  # To give the norms statistics of their own.
        network(torch.rand(2, 64, 44))
    bundle, errors = export(save_network(network), origin="", terms="")
    assert errors.keys() == {"cpu", "cuda"} and max(errors.values()) < 1e-4
    assert bundle.manifest.model_id.startswith("dcrm-")
    assert load_network(bundle.files[WEIGHTS]).architecture == network.architecture


def test_the_shipped_graphs_agree_with_pytorch_on_real_walks(casia):
    bundle = Bundle.load("dcrm")
    sequences = [np.load(path) // 255 for path in sorted(casia.glob("casia-b/100/*-01/*/*.npy"))]
    embedder = Embedder(load_network(bundle.files[WEIGHTS]), torch.device("cpu"), "windows")
    inputs = np.concatenate(list(map(bundle.manifest.inputs, sequences)))
    assert len(inputs) == 33 and inputs.max() == 1
    for graph in ("cpu", "cuda"):
        found = Session(bundle, graph, len(inputs))(inputs)
        assert max(map(relative_error, found, embedder.each(sequences))) < 1e-4


def test_training_sees_the_gei_that_the_service_computes():
    frames = walks.normalised(frames=40)
    bits = torch.tensor(np.frombuffer(pack(frames), np.uint8)).view(1, 40, -1)
    np.testing.assert_allclose(mean_frames(bits)[0, 0], frames.mean(axis=0), atol=1e-6)
    np.testing.assert_allclose(gei(frames), frames.mean(axis=0), atol=1e-6)


def test_a_gei_keeps_every_grey_level_and_is_no_walk_to_gaitasms(small):
    grey = np.resize(np.arange(256, dtype=np.uint8), (64, 44))
    np.testing.assert_array_equal(np.round(255 * gei(as_frames(grey))), grey)
    with pytest.raises(ModelError, match="needs a walk's frames"):
        small.manifest.inputs(as_frames(grey))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"network.deep": True}, "no field"),
        ({"augmentation.camera": 0.1}, "no field"),
        ({"network.name": "gaitgl"}, "gaitasms or dcrm"),
        ({"network.branches": "all"}, "^network.branches: "),
        ({"batch.bands": 2}, "needs batch.bands = 1"),
    ],
)
def test_the_recipe_refuses_what_dcrm_lacks(change, message):
    with pytest.raises(TrainingError, match=message):
        named("dcrm").changed(change)


def test_the_recipe_that_names_stored_folds_is_as_released():
    assert sha256(named("dcrm-closed-set").to_toml().encode()).hexdigest()[:8] == "02b2d420"
