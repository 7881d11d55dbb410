"""The gait energy image (GEI): a sequence's mean frame. It shows the view and the clothes.

A GEI that comes without its sequence is held as eight frames, the bits of its grey levels, so that
it is stored and exported like a walk. No walk is that short.
"""

import numpy as np

from gaitid_model.arrays import Floats, Frames
from gaitid_model.distance import distance_matrix
from gaitid_model.windows import middle

BITS = 8


def gei(frames: Frames) -> Floats:
    """`[64, 44]`, of the frames that the model sees."""
    if is_gei(frames):
        levels: Floats = np.packbits(frames, axis=0)[0] / np.float32(255)
        return levels
    some = frames[middle(len(frames))]
    mean: Floats = some.sum(axis=0, dtype=np.uint16) / np.float32(len(some))
    return mean


def is_gei(frames: Frames) -> bool:
    return len(frames) == BITS


def as_frames(grey: Frames) -> Frames:
    """A GEI of `[64, 44]` from 0 to 255."""
    return np.unpackbits(grey[None], axis=0)


def gei_differences(probes: Floats, templates: Floats) -> Floats:
    """Root mean square difference of all pairs, in whichever direction of walking is nearer."""
    a, b, mirrored = (x.reshape(len(x), 1, -1) for x in (probes, templates, templates[:, :, ::-1]))
    nearer: Floats = np.minimum(distance_matrix(a, b), distance_matrix(a, mirrored))
    return nearer / np.float32(np.sqrt(a.shape[2]))
