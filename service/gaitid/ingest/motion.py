"""Whether normalised frames move as one walking person does."""

import cv2
import numpy as np

from gaitid.ingest.limits import MIN_FRAMES
from gaitid_model.arrays import FPS, WIDTH, Frames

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


def shows_order(frames: Frames, fps: float) -> bool:
    """Whether the frames are enough, and close enough in time, for the next two to tell."""
    return fps >= 0.8 * FPS and len(frames) >= fps


def is_jerky(frames: Frames) -> bool:
    """Neighbouring frames of a walk at 25 fps differ half as much as any two do."""
    return _change(frames, 1) > 0.88


def is_shuffled(frames: Frames) -> bool:
    """A walk at a low rate is jerky too, but its poses come back with each step.

    If they come back at once, two walks take turns.
    """
    if not is_jerky(frames):
        return False
    changes = [_change(frames, lag) for lag in range(2, MIN_FRAMES)]
    return min(changes) > 0.8 or changes[0] < 0.6


def is_frozen(frames: Frames, fps: float) -> bool:
    """Whether one frame is repeated for half a second, as padding or a stalled camera does."""
    changes = np.flatnonzero((frames[1:] != frames[:-1]).any(axis=(1, 2)))
    return bool(np.diff(changes, prepend=-1, append=len(frames) - 1).max() > fps / 2)


def is_shapeless(frames: Frames) -> bool:
    """A trunk stays where it is, and leaves room beside it. Blobs and panels do not."""
    counts = frames.sum(axis=0, dtype=np.uint16)
    steady = np.count_nonzero(counts > 0.9 * len(frames))
    area = counts.sum() / len(frames)
    return bool(area > 2 * MAX_AREA or (steady < 0.03 * area and is_jerky(frames)))


def is_a_pair(frames: Frames) -> bool:
    """Two people whose masks touch: two heads on too large a body."""
    if np.count_nonzero(frames) < MAX_AREA * len(frames):
        return False
    rows = cv2.erode(frames[:, HEAD_ROWS].reshape(-1, WIDTH), np.ones((1, 3), np.uint8))
    heads = (np.diff(rows.astype(np.int8), prepend=0) == 1).sum(axis=1)
    return bool((heads > 1).mean() > 0.45)


def _change(frames: Frames, lag: int) -> float:
    """How much frames that far apart differ, where any two differ by 1."""
    share = frames.sum(axis=0, dtype=np.uint16) / len(frames)
    step = np.count_nonzero(frames[lag:] != frames[:-lag]) / (len(frames) - lag)
    return float(step / (2 * share * (1 - share)).sum())
