import math

import numpy as np
import pytest
import torch

from gaitid_model.bundle import WEIGHTS
from gaitid_model.errors import TrainingError
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.networks.weights import load_network
from gaitid_model.training import finetune as training
from gaitid_model.training.augment import augment, random_mask
from gaitid_model.training.clips import Clips, Labelled
from gaitid_model.training.losses import class_loss, triplet_loss
from gaitid_model.training.recipe import Augmentation, Recipe
from tests import walks

NOTHING = Augmentation(mirror=0, pace=0, short=0, jitter=0, coat=0, bag=0, random_mask=0)
QUICK = {"subjects": 2, "clips": 2, "parts": 4, "builds": ((1.0, 0.0),), "warm_up_steps": 1}


@pytest.fixture
def clips():
    torch.manual_seed(0)
    sequences = [Labelled("b", walks.normalised(2, frames=20)), Labelled("a", walks.normalised(1))]
    return Clips(sequences, torch.device("cpu"))


def test_the_triplet_loss_is_the_mean_of_the_violations():
    embeddings, labels = (
        torch.tensor([0.0, 1.0, 1.5, 9.0]).view(4, 1, 1),
        torch.tensor([0, 0, 1, 2]),
    )
    # Only anchor 1 violates: its positive is at 1, and its negative at 0.5.
    assert triplet_loss(embeddings, labels, 0.2).item() == pytest.approx(0.7)


def test_a_classifier_that_knows_nothing_loses_the_log_of_the_classes():
    loss = class_loss(torch.randn(3, 2, 4), torch.zeros(2, 4, 5), torch.tensor([0, 1, 4]), 0.1)
    assert loss.item() == pytest.approx(math.log(5))


def test_clips_are_consecutive_frames_of_their_subject_and_short_ones_loop(clips):
    a, b = clips.draw(torch.tensor([0, 1]), NOTHING).numpy()
    np.testing.assert_array_equal(a, walks.normalised(1))
    np.testing.assert_array_equal(b, walks.normalised(2, frames=20)[np.arange(48) % 20])


def test_the_random_mask_clears_the_same_quarter_of_every_frame():
    masked = random_mask(torch.ones(5, 3, 64, 44))
    assert (masked.mean(dim=(2, 3)) == 0.75).all() and (masked == masked[:, :1]).all()


def test_a_build_changes_the_width_and_the_plain_one_changes_nothing(clips):
    windows = clips.draw(torch.tensor([0, 0]), NOTHING)
    plain, wide = augment(windows, torch.tensor([[1.0, 0.0], [1.2, 0.0]]), NOTHING)
    assert (plain == windows[0]).all()
    assert (wide.sum() / plain.sum()).item() == pytest.approx(1.2, abs=0.03)


@torch.inference_mode()
def test_the_training_path_computes_the_networks_own_parts(small, clips):
    network, parts = load_network(small.files[WEIGHTS]), torch.tensor([3, 40])
    windows = clips.draw(torch.tensor([0]), NOTHING)
    some = network.head(training.trunk(network, windows, parts), network.part_fc[parts])
    torch.testing.assert_close(some, network(windows)[:, parts])


def test_training_lowers_the_loss(clips, monkeypatch):
    monkeypatch.setattr(training, "REPORT_STEPS", 5)
    recipe = Recipe(steps=25, learning_rate=0.01, augmentation=NOTHING, margin=5, **QUICK)
    first, *_, last = training.finetune(GaitASMS(2), clips, recipe)
    assert last.triplet < first.triplet and last.classes < first.classes


def test_nan_stops_the_training(clips):
    network = GaitASMS(2)
    network.gem_p.data[0] = torch.nan
    with pytest.raises(TrainingError, match="not finite"):
        next(training.finetune(network, clips, Recipe(steps=1, **QUICK)))
