import cv2
import numpy as np
import pytest

from gaitid_model.figure import Dropped
from gaitid_model.silhouette import normalise, resample
from gaitid_model.windows import pool_windows, window_indices
from tests import walks


def normalise_frame(mask):
    [frame], _ = normalise([mask])
    return frame


def figure():
    return walks.raw()[20] // 255


def test_a_figure_is_scaled_to_64_rows_and_its_mass_centred():
    mask = np.zeros((200, 300), np.uint8)
    mask[30:62, 112:128] = mask[62:158, 100:140] = 1
    expected = np.zeros((64, 44), np.uint8)
    expected[:16, 18:26] = expected[16:, 12:32] = 1
    np.testing.assert_array_equal(normalise_frame(mask), expected)


@pytest.mark.parametrize(
    ("above", "beside", "height", "width"),
    [(10, 0, 1, 1), (28, 0, 9, 9), (10, 45, 9, 9), (-190, -150, 2, 300), (-212, 0, 6, 40)],
    ids=["speck", "blob overhead", "blob beside the head", "floor line", "patch on the floor"],
)
def test_stray_marks_do_not_move_the_crop(above, beside, height, width):
    clean = np.pad(figure(), ((0, 40), (0, 0)))
    top, head = np.argwhere(clean)[0]
    dirty = clean.copy()
    dirty[top - above :, head + beside :][:height, :width] = 1
    assert dirty.sum() == clean.sum() + height * width
    np.testing.assert_array_equal(normalise_frame(dirty), normalise_frame(clean))


def test_a_detached_head_and_feet_are_kept():
    cut = figure()
    rows = np.flatnonzero(cut.any(axis=1))
    cut[rows[0] + 20 : rows[0] + 28] = cut[rows[-1] - 25 : rows[-1] - 20] = 0
    whole, frame = normalise_frame(figure()), normalise_frame(cut)
    assert not frame[8:10].any(), "the gap under the head"
    for intact in (slice(0, 5), slice(15, 50), slice(60, 64)):
        assert frame[intact].sum() == whole[intact].sum()


def test_frames_without_one_figure_are_dropped_with_the_reason():
    noise = (np.random.default_rng(0).random((240, 352)) < 0.5).astype(np.uint8)
    pair = figure() | np.roll(figure(), -120, axis=1)
    frames, dropped = normalise([figure(), figure() * 0, noise, pair])
    assert len(frames) == 1
    assert dropped == {Dropped.BLANK: 1, Dropped.NO_FIGURE: 1, Dropped.SEVERAL_PEOPLE: 1}


@pytest.mark.parametrize("side", [0, 10])
def test_normalised_frames_pass_unchanged(side):
    shifted = np.roll(walks.normalised(), 2, axis=2)
    frames, _ = normalise(np.pad(shifted, ((0, 0), (0, 0), (side, side))))
    np.testing.assert_array_equal(frames, shifted)


def test_a_small_raw_picture_is_still_normalised():
    tiny = cv2.resize(figure()[:, 70:310], (64, 64), interpolation=cv2.INTER_NEAREST)
    [frame], _ = normalise([tiny])
    assert not tiny[0].any() and frame[0].any() and frame[-1].any()


def test_resampling_keeps_the_duration():
    numbers = np.arange(12)
    assert resample(numbers, 50).tolist() == [0, 2, 4, 6, 8, 10]
    assert resample(numbers[:3], 12.5).tolist() == [0, 0, 1, 1, 2, 2]
    assert resample(numbers, 25).tolist() == numbers.tolist()


@pytest.mark.parametrize(
    ("length", "starts"),
    [(48, [0]), (49, [0, 1]), (96, [0, 48]), (101, [0, 26, 53]), (1000, [404, 452, 500, 548])],
)
def test_windows_spread_evenly_over_the_sequence(length, starts):
    assert window_indices(length).tolist() == [list(range(s, s + 48)) for s in starts]


def test_a_short_sequence_loops():
    assert window_indices(30).tolist() == [[*range(30), *range(18)]]


def test_pooling_windows_that_differ_keeps_each_parts_length():
    windows = np.float32([[[5, 0], [1, 1]], [[0, 5], [1, 1]]])
    np.testing.assert_allclose(pool_windows(windows), [[12.5**0.5] * 2, [1, 1]], rtol=1e-6)
