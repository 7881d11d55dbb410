"""Closed-set measures of each row of a distance matrix.

An infinite distance takes an entry out of that row's search. A tie goes against the probe's own
subject, so that a collapsed model scores badly.
"""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from gaitid_model.arrays import Floats, Integers
from gaitid_model.distance import distance_matrix
from gaitid_model.labels import Label

Flags = NDArray[np.bool_]
Shares = NDArray[np.float64]


def numbered(names: Iterable[Hashable]) -> Integers:
    """A number for each distinct name, in order of first appearance."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)


def mean(figures: Iterable[float | None]) -> float | None:
    """Of those that were measured."""
    measured = [figure for figure in figures if figure is not None]
    return sum(measured) / len(measured) if measured else None


def nearest(distances: Floats, among: Flags) -> Floats:
    """Each row's least distance among the flagged columns; infinite if there is none."""
    result: Floats = distances.min(axis=1, where=among, initial=np.inf)
    return result


def nearest_is_mate(distances: Floats, mates: Flags) -> Flags:
    return nearest(distances, mates) < nearest(distances, ~mates)


def ranks(distances: Floats, mates: Flags) -> Integers:
    """The place of each row's mate, from 1, or 0 if it has none. A row has at most one."""
    mate = nearest(distances, mates)
    return np.where(np.isfinite(mate), (distances <= mate[:, None]).sum(axis=1), 0)


def average_precision(distances: Floats, mates: Flags) -> Shares:
    """For each row, the mean over its mates of the precision at that mate; 0 if it has none."""
    # Floats that are not negative sort as their bits do. The unused sign bit makes room for the
    # flag, which puts mates last among equals, and one plain sort is far faster than a lexsort.
    keys = distances.view(np.uint32) << 1
    keys |= mates & np.isfinite(distances)
    keys.sort(axis=1)
    row, place = np.nonzero(keys & 1)
    found = np.arange(len(row)) - np.searchsorted(row, row) + 1
    total = np.bincount(row, found / (place + 1), len(keys))
    return total / np.maximum(np.bincount(row, minlength=len(keys)), 1)


def leave_one_walk_out(labels: Sequence[Label], embeddings: Floats) -> tuple[float, float] | None:
    """Per cent rank-1 and mAP when each sequence searches all others; None if none has a mate.

    Its subject's same walk is left out. So is its own view, unless no mate is then left at all.
    """
    subject = numbered(label.subject for label in labels)
    walk = numbered(label[:2] for label in labels)
    view = numbered(label.view for label in labels)
    same_subject, searched = subject[:, None] == subject, walk[:, None] != walk
    across_views = searched & (view[:, None] != view)
    if (across_views & same_subject).any():
        searched = across_views
    probes = (searched & same_subject).any(axis=1)
    if not probes.any():
        return None
    distances = distance_matrix(embeddings[probes], embeddings)
    distances[~searched[probes] | np.isnan(distances)] = np.inf
    mates = same_subject[probes]
    return (
        100 * float(nearest_is_mate(distances, mates).mean()),
        100 * float(average_precision(distances, mates).mean()),
    )
