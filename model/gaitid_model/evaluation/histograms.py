"""Counts of distances, gathered before their range is known."""

import numpy as np

from gaitid_model.arrays import Floats
from gaitid_model.evaluation.metrics import Flags
from gaitid_model.evaluation.scores import Histograms

MOST_BINS = 80

# The leading bits of a float32 number its bin: 1,024 bins for each power of two.
_DROPPED_BITS = 13
_FINITE_BINS = int(np.float32(np.inf).view(np.uint32)) >> _DROPPED_BITS


class Tally:
    def __init__(self) -> None:
        self._all = np.zeros(_FINITE_BINS, np.int64)
        self._same = np.zeros(_FINITE_BINS, np.int64)

    def add(self, distances: Floats, mates: Flags) -> None:
        """Infinite distances are not counted."""
        bins = distances.view(np.uint32) >> _DROPPED_BITS
        self._all += np.bincount(bins.ravel(), minlength=_FINITE_BINS)[:_FINITE_BINS]
        self._same += np.bincount(bins[mates], minlength=_FINITE_BINS)[:_FINITE_BINS]

    def histograms(self) -> Histograms:
        """In equal bins. Their width is a power of two, so that no fine bin lies across an edge."""
        used = np.flatnonzero(self._all)
        if not len(used):
            return Histograms(edges=[], same=[], different=[])
        starts = (used.astype(np.uint32) << _DROPPED_BITS).view(np.float32).astype(np.float64)
        least_width = max(np.ptp(starts) / (MOST_BINS - 1), starts[-1] / 1024) or 1.0
        width = 2 ** np.ceil(np.log2(least_width))
        bins = (starts // width).astype(np.int64)
        total, same = (np.bincount(bins - bins[0], n[used]) for n in (self._all, self._same))
        return Histograms(
            edges=(np.arange(bins[0], bins[-1] + 2) * width).tolist(),
            same=same.tolist(),
            different=(total - same).tolist(),
        )
