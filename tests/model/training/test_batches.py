import numpy as np
import pytest
import torch

from gaitid_model.labels import Label
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.sequences import Packed, some_of
from gaitid_model.training.augment import augment, unpack
from gaitid_model.training.bands import for_each_part, pooled_bands
from gaitid_model.training.clips import Clips, frame_numbers
from gaitid_model.training.recipe import Augmentation, Batch
from tests import runs, walks

NONE = dict.fromkeys(Augmentation.model_fields, 0)


def only(**shares):
    return Augmentation(**NONE | shares)


def marked(subject, number, walk):
    """Its first two bytes say whose and which sequence it is."""
    bits = np.zeros((9, 352), np.uint8)
    bits[:, :2] = subject, number
    return Packed(Label(str(subject), walk), 9, bits.tobytes)


def draw(names, batch, seed=0):
    sequences = [marked(s, n, walk) for s in range(6) for n, walk in enumerate(names)]
    return Clips(sequences, runs.CPU.device).draw(np.random.default_rng(seed), batch, only())


def test_each_band_has_k_different_sequences_of_each_of_p_different_subjects():
    bits, subjects = draw("abcd", Batch(subjects=5, clips=3, frames=4, bands=2))
    assert bits.shape == (15, 2, 4, 352)
    owners, numbers = bits[:, :, 0, :2].unflatten(0, (5, 3)).unbind(3)
    assert (owners == subjects[:, None]).all()
    assert all(len(set(band)) == 5 for band in subjects.T.tolist())
    assert all(len(set(clips)) == 3 for clips in numbers.mT.flatten(0, 1).tolist())


@pytest.mark.parametrize(("balance", "share"), [(False, 0.1), (True, 0.5)])
def test_balance_draws_a_rare_kind_of_walk_as_often_as_a_common_one(balance, share):
    names = [f"nm-{n}" for n in range(90)] + [f"cl-{n}" for n in range(10)]
    batch = Batch(subjects=6, clips=2, bands=32, frames=1, balance=balance)
    assert (draw(names, batch)[0][..., 1] >= 90).float().mean() == pytest.approx(share, abs=0.07)


def test_a_clip_is_consecutive_frames_and_a_short_sequence_loops():
    numbers = frame_numbers(np.random.default_rng(0), np.array([3] + [7] * 99), 5, only())
    assert numbers[0].tolist() == [0, 1, 2, 0, 1]
    assert (np.diff(numbers[1:]) == 1).all() and set(numbers[1:, 0]) == {0, 1, 2}


def test_a_changed_pace_stays_within_the_sequence():
    lengths = np.arange(1, 200)
    numbers = frame_numbers(np.random.default_rng(0), lengths, 48, only(pace=1, short=0.5))
    assert (numbers >= 0).all() and (numbers < lengths[:, None]).all()
    assert {0, 1, 2} <= set(np.diff(numbers[100:]).ravel())


def test_packed_frames_unpack_to_themselves():
    sequence = runs.sequences()[0]
    assert (unpack(torch.tensor(sequence.bits())[None])[0].numpy() == sequence.frames()).all()


def test_the_random_mask_clears_one_quarter_of_a_share_of_the_clips_in_every_frame():
    torch.manual_seed(0)
    cleared = augment(torch.ones(400, 2, 64, 44), only(random_mask=0.3)) == 0
    masked = cleared[cleared.flatten(1).any(dim=1)]
    assert len(masked) == pytest.approx(120, abs=30) and (masked[:, 0] == masked[:, 1]).all()
    assert (masked.any(dim=3).sum(dim=2) == 32).all() and (masked.any(dim=2).sum(dim=2) == 22).all()


def test_random_erasing_differs_from_frame_to_frame():
    torch.manual_seed(0)
    areas = (augment(torch.ones(1, 200, 64, 44), only(random_erasing=0.5)) == 0).sum(dim=(2, 3))
    assert (areas > 0).sum() == pytest.approx(100, abs=25) and len(areas.unique()) > 50


@pytest.mark.parametrize("change", ["mirror", "jitter", "camera", "coat", "bag"])
def test_a_change_leaves_a_mask_of_much_the_same_person(change):
    torch.manual_seed(0)
    x = torch.tensor(walks.normalised(frames=4)).float().expand(16, -1, -1, -1)
    changed = augment(x, only(**{change: 1}))
    assert set(changed.unique().tolist()) == {0, 1} and not changed.equal(x)
    assert 0.9 < changed.sum() / x.sum() < 1.5


@pytest.mark.parametrize("bands", [1, 4, 16])
@pytest.mark.parametrize("deep", [False, True])
def test_a_band_gives_the_parts_that_the_whole_clip_would(bands, deep):
    torch.manual_seed(0)
    network, clips = GaitASMS(2, deep=deep).eval(), torch.rand(2, bands, 3, 64, 44).round()
    for module in network.modules():
        if hasattr(module, "running_mean"):
            module.running_mean.normal_()
    whole = network.pool(network.temporal(network.spatial(clips.flatten(0, 1))))
    [band] = for_each_part(torch.arange(bands)[None])
    expected = whole.unflatten(0, (2, bands))[:, band, torch.arange(64)]
    torch.testing.assert_close(pooled_bands(network, clips), expected)


@pytest.mark.parametrize(("subjects", "kept"), [(5, 5), (1000, 12)])
def test_a_sample_holds_several_sequences_of_each_subject_in_it(subjects, kept):
    sequences = [
        Packed(Label(str(s), str(n)), 1, bytes) for s in range(subjects) for n in range(30)
    ]
    owners = [sequence.label.subject for sequence in some_of(sequences, 96)]
    assert len(owners) == 96 and len(set(owners)) == kept
    assert min(map(owners.count, owners)) >= 8
