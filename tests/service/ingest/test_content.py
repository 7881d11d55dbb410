"""What is in the frames: entrances, company, rates, and the warnings about them."""

import json

import cv2
import numpy as np
import pytest

from benchmarks.forms import as_rle, encode, pngs
from benchmarks.harness import as_npy
from tests import walks
from tests.walks import clean, crop, overlap, read

LONG = walks.raw()


def pushed_out(mask, turns, share):
    """`mask` with `share` of the person beyond its left edge, or another after quarter `turns`."""
    turned = np.ascontiguousarray(np.rot90(mask, turns))
    x, _, w, _ = cv2.boundingRect(turned)
    shift = x + round(share * w)
    return np.rot90(np.pad(turned[:, shift:], ((0, 0), (0, shift))), -turns)


@pytest.mark.parametrize("turns", range(4), ids=["left", "top", "right", "bottom"])
def test_a_person_entering_and_leaving_gives_the_frames_of_the_whole_body(masks, turns):
    entering = [pushed_out(masks[0], turns, share) for share in (1, 0.7, 0.5, 0.3, 0.1)]
    walk = read(as_npy([*entering, *masks, *entering[::-1]]))
    np.testing.assert_array_equal(walk.frames, clean(masks))
    assert walk.quality.frames_dropped["cut_off"] >= 6


def test_crops_of_a_person_entering_are_left_out_too(masks):
    entering = [pushed_out(masks[0], 0, share) for share in (0.7, 0.55)]
    walk = read(pngs([crop(np.ascontiguousarray(mask)) for mask in [*entering, *masks]]))
    assert overlap(walk.frames, clean(masks)) > 0.9


def test_a_foot_that_meets_the_edge_in_mid_walk_leaves_no_gap():
    frames = LONG.copy()
    frames[20] = pushed_out(frames[20], 0, 0.02)
    assert read(as_npy(frames)).quality.frames_dropped == {}


def test_a_detached_head_and_feet_stay_in_the_frames(masks):
    parted = masks.copy()
    for mask in parted:
        rows = np.flatnonzero(mask.any(axis=1))
        mask[rows[0] + 20 : rows[0] + 25] = mask[rows[-1] - 16 : rows[-1] - 13] = 0
    frames, whole = read(as_npy(parted)).frames, clean(masks)
    for rows in (np.s_[:, :5], np.s_[:, 16:52], np.s_[:, 61:]):
        assert overlap(frames[rows], whole[rows]) > 0.85


def test_a_moment_of_company_is_left_out():
    frames = LONG.copy()
    frames[10:16] |= np.roll(LONG[10:16], -150, axis=2)
    walk = read(as_npy(frames))
    np.testing.assert_array_equal(walk.frames, np.delete(clean(LONG), np.s_[10:16], axis=0))
    assert (walk.quality.frames_dropped, walk.quality.warnings) == ({"several_people": 6}, ["gaps"])


def test_one_photograph_among_masks_is_left_out(masks):
    photograph = np.random.default_rng(0).integers(0, 256, masks[:1].shape, np.uint8)
    walk = read(as_npy([*photograph, *masks]))
    np.testing.assert_array_equal(walk.frames, clean(masks))
    assert walk.quality.frames_dropped == {"not_a_mask": 1}


def test_a_walk_at_50_fps_is_played_at_25(masks):
    doubled = masks.repeat(2, axis=0)
    stated = json.dumps({"fps": 50, "frames": as_rle(doubled)}).encode()
    for walk in (read(as_npy(doubled), fps=50), read(stated)):
        np.testing.assert_array_equal(walk.frames, clean(masks))
        assert walk.quality.fps == 50


def test_only_the_middle_of_a_long_walk_is_used_and_quality_says_so():
    walk = read(as_npy(np.tile(clean(LONG)[:40], (5, 1, 1))))
    assert len(walk.frames) == 200
    assert (walk.quality.frames_used, walk.quality.warnings) == (192, ["long_sequence"])


@pytest.mark.parametrize(
    ("warnings", "frames", "fps"),
    [
        ([], LONG, 25),
        ([], LONG[::4], 6.25),
        (["jumps"], np.concatenate([LONG, LONG]), 25),
        (["jerky"], clean(walks.raw(frames=160))[::4], 25),
        (["frozen"], LONG[[*range(20)] + [19] * 28], 25),
        (["at_edge"], LONG[:, 70:], 25),
        (["low_resolution"], LONG[:, ::5, ::5], 25),
        (["at_edge"], LONG[:, :195], 25),
    ],
)
def test_a_warning_says_what_may_lower_the_accuracy(warnings, frames, fps):
    assert read(as_npy(frames), fps).quality.warnings == warnings


def test_frames_whose_numbers_are_missing_count_as_gaps():
    kept = [*range(20), *range(28, 48)]
    results = [{"image_id": n, "segmentation": as_rle(LONG[[n]])[0]} for n in kept]
    for upload in (json.dumps(results).encode(), {f"{n}.png": encode(LONG[n]) for n in kept}):
        assert read(upload).quality.warnings == ["gaps"]
