"""The gait energy image (GEI): a sequence's mean frame. It shows the view and the clothes."""

import numpy as np

from gaitid_model.arrays import Floats, Frames
from gaitid_model.distance import distance_matrix
from gaitid_model.windows import middle


def gei(frames: Frames) -> Floats:
    """`[64, 44]`, of the frames that the model sees."""
    mean: Floats = frames[middle(len(frames))].mean(axis=0, dtype=np.float32)
    return mean


def gei_differences(probes: Floats, templates: Floats) -> Floats:
    """Root mean square difference of all pairs, in whichever direction of walking is nearer."""
    a, b, mirrored = (x.reshape(len(x), 1, -1) for x in (probes, templates, templates[:, :, ::-1]))
    nearer: Floats = np.minimum(distance_matrix(a, b), distance_matrix(a, mirrored))
    return nearer / np.float32(np.sqrt(a.shape[2]))
