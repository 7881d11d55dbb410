"""A sequence of any length as windows of one length, and their embeddings as one."""

import math

import numpy as np

from gaitid_model.arrays import Floats, Frames, Integers

WINDOW = 48


def window_indices(length: int) -> Integers:
    """Frame numbers `[windows, 48]`, spread evenly over a sequence; a short one loops."""
    starts = np.linspace(0, max(length - WINDOW, 0), math.ceil(length / WINDOW)).astype(np.int64)
    return (starts[:, None] + np.arange(WINDOW)) % length


def to_windows(frames: Frames) -> Frames:
    """`[frames, 64, 44]` to `[windows, 48, 64, 44]`."""
    return frames[window_indices(len(frames))]


def pool_windows(embeddings: Floats) -> Floats:
    """The embedding of a sequence from those of its windows."""
    pooled: Floats = embeddings.mean(axis=0)
    return pooled
