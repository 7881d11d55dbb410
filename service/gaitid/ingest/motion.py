"""Whether normalised frames move as one walking person does."""

import cv2
import numpy as np

from gaitid_model.arrays import WIDTH, Frames

MIN_MOVING_PIXELS = 8
HEAD_ROWS = slice(3, 8)
# Few people cover more of a frame's 2,816 pixels, even in a coat.
MAX_AREA = 900


def is_still(frames: Frames) -> bool:
    """Sliding or compressing one picture moves its outline by a pixel, which does not count."""
    counts = frames.sum(axis=0, dtype=np.uint16)
    usual = (counts > len(frames) // 2).view(np.uint8)
    outline = cv2.morphologyEx(usual, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    changing = (counts > 0) & (counts < len(frames))
    return bool(np.count_nonzero(changing & (outline == 0)) < MIN_MOVING_PIXELS)


def is_shuffled(frames: Frames) -> bool:
    """Neighbouring frames of a walk at 25 fps differ half as much as any two do."""
    share = frames.sum(axis=0, dtype=np.uint16) / len(frames)
    step = np.count_nonzero(frames[1:] != frames[:-1]) / (len(frames) - 1)
    return bool(step > 0.88 * (2 * share * (1 - share)).sum())


def is_shapeless(frames: Frames) -> bool:
    """A trunk stays where it is. Random blobs have nothing in common."""
    counts = frames.sum(axis=0, dtype=np.uint16)
    steady = np.count_nonzero(counts > 0.9 * len(frames))
    return bool(steady < 0.03 * counts.sum() / len(frames)) and is_shuffled(frames)


def is_a_pair(frames: Frames) -> bool:
    """Two people whose masks touch: two heads on too large a body."""
    if np.count_nonzero(frames) < MAX_AREA * len(frames):
        return False
    rows = cv2.erode(frames[:, HEAD_ROWS].reshape(-1, WIDTH), np.ones((1, 3), np.uint8))
    heads = (np.diff(rows.astype(np.int8), prepend=0) == 1).sum(axis=1)
    return bool((heads > 1).mean() > 0.45)
