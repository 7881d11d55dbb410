"""From a picture's values, whatever their range and colours, to the person and the background."""

import functools

import cv2
import numpy as np
from numpy.typing import NDArray

from gaitid.ingest import tones
from gaitid.ingest.formats.contents import Pixels
from gaitid.ingest.tones import DARK, NOISE, SHADOW
from gaitid_model.arrays import Mask
from gaitid_model.cutout import Cutout

Bytes = NDArray[np.uint8]

# Uploads are already decoded side by side, and OpenCV needs memory for each thread of its own.
cv2.setNumThreads(1)


def mask_of(picture: Cutout, *, is_video: bool = False) -> Cutout | None:
    """`to_mask`, which needs only the box if that holds one bright value on a black picture."""
    box, left, top, shape = picture
    if box.ndim == 2 and left and top and 2 * box.shape[1] < shape[1]:
        high = int(cv2.norm(box, cv2.NORM_INF))
        if high != SHADOW and _has_only(box, 0, high):
            return Cutout(_above(box, 0), left, top, shape)
    mask = to_mask(picture.whole(), is_video=is_video)
    return None if mask is None else Cutout.of(mask)


def to_mask(picture: Pixels, *, is_video: bool = False) -> Mask | None:
    """Nothing if the picture is a photograph."""
    values = to_bytes(picture)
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


def to_bytes(picture: Pixels) -> Bytes:
    if picture.dtype == np.uint8 or picture.dtype == bool:
        return np.ascontiguousarray(picture).view(np.uint8)
    low, high = float(picture.min()), float(picture.max())
    # Logits are negative all over the background; a resized matte, only along the outline.
    if low < -0.05 * high and (picture < 0).mean() > 0.3:
        return np.ascontiguousarray(picture > 0).view(np.uint8)
    white = 1 if high < 2 else 255 if high < 512 else 65535
    clipped = np.ascontiguousarray(picture, np.float32).clip(0, white)
    return np.asarray(cv2.convertScaleAbs(clipped, alpha=255 / white), np.uint8)


def _from_grey(grey: Bytes, is_video: bool) -> Mask | None:
    low, high = _range(grey)
    # Two values make a mask, whichever they are. In a video they may be a faint afterimage.
    if not is_video and (low, high) != (0, SHADOW) and _has_only(grey, low, high):
        mask = _above(grey, low)
        return mask ^ np.uint8(1) if background(mask) else mask
    is_inverted = background(grey) > SHADOW
    grey = ~grey if is_inverted else grey
    counts = tones.count(grey)
    if not is_video and tones.are_labels(counts):
        return _from_labels(grey, 255 - SHADOW if is_inverted else SHADOW)
    level = tones.threshold(counts, is_grey=True)
    return None if level is None else _above(grey, level)


def _from_colour(channels: list[Bytes], is_video: bool) -> Mask | None:
    """The person is what differs from the background's colour."""
    first, *others = channels
    if all(cv2.norm(first, other, cv2.NORM_INF) < NOISE for other in others):
        return _from_grey(functools.reduce(np.maximum, channels), is_video)
    differences = [cv2.absdiff(one, np.full_like(one, background(one))) for one in channels]
    contrast = np.asarray(functools.reduce(np.maximum, differences), np.uint8)
    low, high = _range(contrast)
    if not is_video and _has_only(contrast, low, high):
        return _above(contrast, low)
    counts = tones.count(contrast)
    if not is_video and tones.are_labels(counts) and high > SHADOW:
        return _from_labels(contrast, SHADOW)
    lit = tones.sample(contrast) > DARK
    hues = np.bincount(np.argmax([tones.sample(one)[lit] for one in differences], axis=0), None, 1)
    if tones.is_colour_photograph(counts, is_one_hue=hues.max() >= 0.9 * hues.sum()):
        return None
    level = tones.threshold(counts, is_grey=False)
    return None if level is None else _above(contrast, level)


def _from_labels(labels: Bytes, shadow: int) -> Mask:
    """Labels below half the range may be parts of the body, or a shadow, a floor or a wall."""
    bright = _above(labels, shadow)
    is_dim = np.arange(256) < shadow
    is_dim[_border(labels)] = False
    dim = np.asarray(cv2.LUT(labels, is_dim.view(np.uint8)), np.uint8)
    # Without its parts, a body has rows that are nearly empty. A shadow lies at the feet.
    x, y, width, height = cv2.boundingRect(bright)
    in_line = np.s_[:, max(0, x - width // 4) : x + width + width // 4]
    lacking = dim[in_line].sum(axis=1) > 3 * bright[in_line].sum(axis=1)
    above, below = lacking[: y + 4 * height // 5].sum(), lacking[y + height :].sum()
    return bright | dim if above > 0.08 * height or below > 0.5 * height else bright


def _range(grey: Bytes) -> tuple[int, int]:
    low, high, _, _ = cv2.minMaxLoc(grey)
    return int(low), int(high)


def _has_only(grey: Bytes, low: int, high: int) -> bool:
    # Subtracting wraps the lowest value round to the top.
    return high - low < 2 or int((grey - np.uint8(low + 1)).min()) == high - low - 1


def _above(grey: Bytes, level: int) -> Mask:
    return (grey > level).view(np.uint8)


def background(grey: Bytes) -> int:
    """The corners' value or the border's median: even a tight crop's person covers under half."""
    if grey[0, 0] == grey[0, -1] == grey[-1, 0] == grey[-1, -1]:
        return int(grey[0, 0])
    border = _border(grey)
    middle = (len(border) - 1) // 2
    return int(np.partition(border, middle)[middle])


def _border(grey: Bytes) -> Bytes:
    return np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]])
