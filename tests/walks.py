"""Generated walks in the forms that the tests send."""

from functools import cache

import cv2
import numpy as np

from benchmarks.harness import as_npy
from gaitid.ingest.files import File
from gaitid.ingest.sequence import read_walk
from gaitid_model.silhouette import normalise
from gaitid_model.synthetic import Walker


@cache
def raw(walker=1, take=0, frames=48):
    masks = Walker.from_seed(walker).walk(100 * walker + take, frames)
    masks.flags.writeable = False
    return masks


def normalised(walker=1, take=0, frames=48):
    return clean(raw(walker, take, frames))


def upload(walker=1, take=0, frames=48):
    return as_npy(normalised(walker, take, frames))


def read(upload, fps=None):
    """`upload` is one file's bytes, or files by name."""
    files = upload if isinstance(upload, dict) else {"upload": upload}
    return read_walk([File.of(*item) for item in files.items()], fps)


def clean(masks):
    return normalise(masks // 255)[0]


def overlap(frames, others):
    """Intersection over union."""
    assert frames.shape == others.shape
    return (frames & others).sum() / (frames | others).sum()


def crop(mask):
    x, y, w, h = cv2.boundingRect(mask)
    return mask[y : y + h, x : x + w]


def shadowed(masks):
    """With a shadow at the feet, as OpenCV's background subtractors mark it."""
    return np.maximum(masks, np.roll(masks, (9, 30), (-2, -1)) // 2)
