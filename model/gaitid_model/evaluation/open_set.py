"""Misses of enrolled people against matches of strangers (ISO/IEC 19795-1)."""

import math
from collections.abc import Collection, Iterator

import numpy as np

from gaitid_model.arrays import Floats, Integers
from gaitid_model.evaluation.scores import Det, Fnir
from gaitid_model.evaluation.search import Outcomes

FPIRS = (1.0, 0.1)
DRAWS = 1000
DET_POINTS = 60


class Strangers:
    """Their searches under all conditions, which set the one threshold."""

    def __init__(self, conditions: Collection[Outcomes]) -> None:
        best = np.concatenate([c.best[c.stranger & c.usable] for c in conditions])
        subject = np.concatenate([c.subject[c.stranger & c.usable] for c in conditions])
        order = np.argsort(best)
        self._best, self.searches = best[order], len(best)
        self._drawn = np.array(
            [self.thresholds(FPIRS, weights) for weights in _draws(subject[order], seed=0)]
            if self.searches
            else []
        )

    def thresholds(self, fpirs: Collection[float], weights: Integers | None = None) -> Floats:
        """Each lets at most that per cent of the searches, counted by weight, fall below it."""
        counted = np.arange(1, self.searches + 1) if weights is None else weights.cumsum()
        let_in = np.floor(np.array(fpirs) / 100 * (counted[-1] - 1))
        result: Floats = self._best[np.searchsorted(counted, let_in, side="right")]
        return result

    def fnir(self, condition: Outcomes) -> list[Fnir]:
        """At each of `FPIRS`."""
        found_at, subject = _found_at(condition), condition.subject[~condition.stranger]
        results = []
        for fpir, drawn in zip(FPIRS, self._drawn.reshape(-1, len(FPIRS)).T, strict=True):
            result = Fnir(fpir=fpir, strangers_needed=math.ceil(100 / fpir))
            if len(subject) and self.searches >= result.strangers_needed:
                threshold = float(self.thresholds([fpir])[0])
                result.threshold = threshold if math.isfinite(threshold) else None
                result.fnir = 100 * float((found_at >= threshold).mean())
                result.interval = _interval(result.fnir, found_at, subject, drawn)
            results.append(result)
        return results

    def det(self, condition: Outcomes) -> Det:
        found_at = _found_at(condition)
        if not len(found_at) or self.searches < 2:
            return Det(fpir=[], fnir=[])
        fpirs = np.geomspace(100 / self.searches, 100, DET_POINTS)
        missed = found_at >= self.thresholds(fpirs)[:, None]
        return Det(fpir=fpirs.tolist(), fnir=(100 * missed.mean(axis=1)).tolist())


def _found_at(condition: Outcomes) -> Floats:
    """For each search of an enrolled person, the distance that a threshold must exceed."""
    return np.where(condition.best_is_mate, condition.best, np.inf)[~condition.stranger]


def _draws(subject: Integers, seed: int) -> Iterator[Integers]:
    """How often each search counts in each resampling of the subjects."""
    distinct, index = np.unique(subject, return_inverse=True)
    random, count = np.random.default_rng(seed), len(distinct)
    for _ in range(DRAWS):
        yield np.bincount(random.integers(count, size=count), minlength=count)[index]


def _interval(
    fnir: float, found_at: Floats, subject: Integers, thresholds: Floats
) -> tuple[float, float]:
    drawn = [
        100 * weights[found_at >= threshold].sum() / weights.sum()
        for weights, threshold in zip(_draws(subject, seed=1), thresholds, strict=True)
    ]
    low, high = np.percentile(drawn, [2.5, 97.5])
    # Resampling cannot draw a kind of person that the sample lacks. This share of people could
    # always be missed (or always found), and one sample in twenty would hold none of them.
    unseen = 100 * (1 - 0.05 ** (1 / len(np.unique(subject))))
    return float(min(low, fnir, 100 - unseen)), float(max(high, fnir, unseen))
