"""Where the person begins in a picture of many tones on a dark background, from its histogram."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitid_model.arrays import Integers

# How OpenCV's background subtractors mark a shadow. The person is what lies above.
SHADOW = 127
# Lossy compression moves a flat area's values, and tints grey, by less than this.
NOISE = 20
# Tones between these are mid-tones. All above the first are lit.
DARK, BRIGHT = 40, 215
# A parser gives each part of the body a value of its own.
MAX_LABELS = 32


def sample(picture: NDArray[Any]) -> NDArray[Any]:
    step = 1 + min(picture.shape) // 150
    return picture[::step, ::step]


def count(grey: NDArray[np.uint8]) -> Integers:
    return np.bincount(sample(grey).ravel(), minlength=256)


def are_labels(counts: Integers) -> bool:
    """Lossy compression leaves few tones too, but bright ones that are next to each other."""
    bright = np.flatnonzero(counts[SHADOW + 2 :])
    return bool(np.count_nonzero(counts) <= MAX_LABELS) and 1 not in np.diff(bright)


def threshold(counts: Integers, *, is_grey: bool) -> int | None:
    """The person is above it. A photograph has none."""
    if (level := _flat_level(counts)) is not None:
        only_shadow = is_grey and abs(level - SHADOW) < 3 and counts[SHADOW + 2 :].any()
        return 255 if only_shadow else level // 2
    if _is_photograph(counts):
        return None
    # Compression scatters a shadow's value to both sides of 127, so the cut must lie well above.
    near_shadow = counts[SHADOW - NOISE : SHADOW + NOISE + 1].sum()
    has_shadow = is_grey and near_shadow > 0.6 * counts[DARK:BRIGHT].sum()
    return (SHADOW + 255) // 2 if has_shadow else SHADOW


def is_colour_photograph(contrasts: Integers, *, is_one_hue: bool) -> bool:
    """A mask's background is even, and its person is flat, saturated or of one hue."""
    textured = contrasts[NOISE // 2 : SHADOW].sum() > 0.35 * contrasts.sum()
    saturated = contrasts[BRIGHT:].sum() > 0.2 * contrasts[DARK:].sum()
    return bool(textured or not (saturated or is_one_hue or _flat_level(contrasts)))


def _flat_level(counts: Integers) -> int | None:
    """The one tone, short of white, that nearly all lit pixels have."""
    level, lit = DARK + int(counts[DARK:].argmax()), counts[DARK:].sum()
    is_flat = counts[max(DARK, level - NOISE) : level + NOISE].sum() > 0.72 * lit
    has_white = counts[BRIGHT:].sum() > 0.02 * lit
    return level if is_flat and not has_white and lit < 0.7 * counts.sum() else None


def _is_photograph(counts: Integers) -> bool:
    """A mask has mid-tones only along its outline, or a few flat ones for labels and shadows."""
    dim, light, bright = np.add.reduceat(counts, [DARK + 1, SHADOW - 7, BRIGHT])
    lit = dim + light + bright
    # A person cut out of a photograph leaves the background black, but has dim clothes. A matte's
    # edge fades evenly, from a white inside.
    is_matte = bright > 0.2 * lit and dim < 2 * light
    cut_out = dim > max(30, 0.3 * lit) and not is_matte
    suspect = cut_out or dim + light > 0.35 * counts.sum()
    return bool(suspect and np.count_nonzero(counts[DARK:BRIGHT]) > 8)
