"""A sequence of any length as windows of one length, and their embeddings as one."""

import math
from typing import Literal

import numpy as np

from gaitid_model.arrays import Floats, Frames, Integers

Pooling = Literal["windows", "whole"]
"""The service's, or the paper's one pass over the whole sequence."""

WINDOW = 48
# Over a longer time people turn, and the mean of many views is alike for everybody.
MAX_SPAN = 4 * WINDOW


def middle(length: int, span: int = MAX_SPAN) -> slice:
    """The middle `span` frames of a sequence, or all of a shorter one."""
    start = max(length - span, 0) // 2
    return slice(start, start + span)


def window_indices(length: int) -> Integers:
    """Frame numbers `[windows, 48]`, spread evenly over the used span. A short sequence loops."""
    used = np.arange(length)[middle(length)]
    count = math.ceil(len(used) / WINDOW)
    starts = np.linspace(0, max(len(used) - WINDOW, 0), count).astype(np.int64)
    return used[(starts[:, None] + np.arange(WINDOW)) % len(used)]


def to_windows(frames: Frames) -> Frames:
    """`[frames, 64, 44]` to `[windows, 48, 64, 44]`."""
    return frames[window_indices(len(frames))]


def pool_windows(embeddings: Floats) -> Floats:
    """The mean of a sequence's windows, with each part as long as it is in them.

    Windows that differ have a shorter mean, which would bring strangers nearer to each other.
    """
    mean = embeddings.mean(axis=0)
    length = np.linalg.norm(embeddings, axis=2).mean(axis=0)
    pooled: Floats = mean * (length / np.linalg.norm(mean, axis=1).clip(min=1e-12))[:, None]
    return pooled
