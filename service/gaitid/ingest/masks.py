"""From a picture's values, whatever their range and colours, to the person and the background."""

import functools

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitid.ingest.formats.contents import Pixels
from gaitid_model.arrays import Mask

Bytes = NDArray[np.uint8]

# How OpenCV's background subtractors mark a shadow. The person is what lies above.
SHADOW = 127
# Lossy compression moves a flat area's values, and tints grey, by less than this.
NOISE = 20
DARK, BRIGHT = 40, 215
# A parser gives each part of the body a colour of its own.
MAX_LABELS = 32

# Uploads are already decoded side by side, and OpenCV needs memory for each thread of its own.
cv2.setNumThreads(1)


def to_mask(picture: Pixels, *, is_video: bool = False) -> Mask | None:
    """Nothing if the picture is a photograph."""
    values = _to_bytes(picture)
    if values.ndim == 2:
        return _from_grey(values, is_video)
    channels = [np.asarray(channel, np.uint8) for channel in cv2.split(values)]
    if len(channels) < 4:
        return _from_colour(channels, is_video)
    alpha = channels.pop()
    low, high = _range(alpha)
    if 2 * low < high:
        return _from_grey(alpha, is_video)
    mask = _from_colour(channels, is_video)
    # A cut-out keeps the photograph under its transparent pixels, also while nobody is in view.
    return alpha if mask is None and not high else mask


def _to_bytes(picture: Pixels) -> Bytes:
    if picture.dtype == np.uint8 or picture.dtype == bool:
        return np.ascontiguousarray(picture).view(np.uint8)
    low, high = float(picture.min()), float(picture.max())
    # Logits are far below 0; resizing a matte overshoots its range only a little.
    if low < -0.3 * high:
        return np.ascontiguousarray(picture > 0).view(np.uint8)
    white = 1 if high < 2 else 255 if high < 512 else 65535
    scaled = np.ascontiguousarray(picture, np.float32).clip(0, white)
    return np.asarray(cv2.convertScaleAbs(scaled, alpha=255 / white), np.uint8)


def _from_grey(grey: Bytes, is_video: bool) -> Mask | None:
    low, high = _range(grey)
    # Two values make a mask, whichever they are. In a video they may be a faint afterimage.
    if not is_video and (low, high) != (0, SHADOW) and _has_only(grey, low, high):
        mask = _above(grey, low)
        return mask ^ np.uint8(1) if _background(mask) else mask
    grey = ~grey if _background(grey) > SHADOW else grey
    tones = _histogram(grey)
    # Compression scatters a shadow's value to both sides of 127.
    darker, lighter = tones[SHADOW - NOISE : SHADOW + 1].sum(), tones[SHADOW + 1 :][:NOISE].sum()
    has_shadow = darker + lighter > 0.6 * tones[DARK:BRIGHT].sum() and 20 * darker > lighter
    if _is_photograph(tones):
        return None
    return _above(grey, (SHADOW + 255) // 2 if has_shadow else SHADOW)


def _from_colour(channels: list[Bytes], is_video: bool) -> Mask | None:
    """The person is what differs from the background's colour."""
    first, *others = channels
    if all(cv2.norm(first, other, cv2.NORM_INF) < NOISE for other in others):
        return _from_grey(functools.reduce(np.maximum, channels), is_video)
    differences = (cv2.absdiff(one, np.full_like(one, _background(one))) for one in channels)
    contrast = np.asarray(functools.reduce(np.maximum, differences), np.uint8)
    low, high = _range(contrast)
    if not is_video and _has_only(contrast, low, high):
        return _above(contrast, low)
    tones = _histogram(contrast)
    if not is_video and np.count_nonzero(tones) <= MAX_LABELS and high > SHADOW // 2:
        return _above(contrast, SHADOW // 2)
    # A mask's colours are flat, or else a matte's, which saturates.
    usual = DARK + int(tones[DARK:].argmax())
    flat = tones[usual - NOISE : usual + NOISE].sum() + tones[max(BRIGHT, usual + NOISE) :].sum()
    textured = tones[NOISE // 2 : SHADOW].sum() > 0.35 * tones.sum()
    if textured or flat < 0.72 * tones[DARK:].sum():
        return None
    return _above(contrast, max(DARK, usual // 2))


def _is_photograph(tones: NDArray[np.int64]) -> bool:
    """A mask has mid-tones only along its outline, or a few flat ones for labels and shadows."""
    dim, light, bright = np.add.reduceat(tones, [DARK + 1, SHADOW - 7, BRIGHT])
    lit = dim + light + bright
    # A person cut out of a photograph leaves the background black, but has dim clothes.
    is_matte = bright > 0.2 * lit and dim < 2 * light
    cut_out = dim > max(30, 0.3 * lit) and not is_matte
    suspect = cut_out or dim + light > 0.35 * tones.sum()
    return bool(suspect and np.count_nonzero(tones[DARK:BRIGHT]) > 8)


def _range(grey: Bytes) -> tuple[int, int]:
    low, high, _, _ = cv2.minMaxLoc(grey)
    return int(low), int(high)


def _has_only(grey: Bytes, low: int, high: int) -> bool:
    # Subtracting wraps the lowest value round to the top.
    return high - low < 2 or int((grey - np.uint8(low + 1)).min()) == high - low - 1


def _above(grey: Bytes, level: int) -> Mask:
    return (grey > level).view(np.uint8)


def _background(grey: Bytes) -> int:
    """The corners' value or the border's median: even a tight crop's person covers under half."""
    if grey[0, 0] == grey[0, -1] == grey[-1, 0] == grey[-1, -1]:
        return int(grey[0, 0])
    border = np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
    middle = (len(border) - 1) // 2
    return int(np.partition(border, middle)[middle])


def _histogram(grey: Bytes) -> NDArray[np.int64]:
    step = 1 + min(grey.shape) // 150
    return np.bincount(grey[::step, ::step].ravel(), minlength=256)
