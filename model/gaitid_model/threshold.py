"""How near strangers come, and so how near a match must be."""

import math
from statistics import NormalDist
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from gaitid_model.arrays import Floats, Integers

# The tail is fitted between these shares of the comparisons.
TAIL_RATES = np.geomspace(0.001, 0.05, 12)
# A gallery counts as having at least this many templates a subject, as at calibration.
MIN_TEMPLATES = 4
DRAWS = 16


class Tail(BaseModel, frozen=True):
    """The low end of a stranger's distance to the nearest of one subject's `templates`.

    It is log-normal: `location` and `scale` are those of the distance's logarithm.
    """

    templates: int
    location: float
    scale: float = Field(ge=0)

    def log_distance(self, rate: float) -> float:
        return self.location + self.scale * NormalDist().inv_cdf(rate)


class Strangers(BaseModel, frozen=True):
    """The distribution of distances between different people."""

    subjects: int = Field(ge=1)
    sequences: int
    tails: list[Tail] = Field(min_length=1)
    margin: float = Field(ge=0, lt=1)
    """The share by which a threshold is tightened for cameras other than the calibration's."""

    @classmethod
    def fit(cls, distances: Floats, labels: Integers, margin: float) -> Self:
        """From the distances between all pairs of sequences, and each sequence's subject."""
        members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        most = int(np.median([len(rows) for rows in members]))
        random = np.random.default_rng(0)
        scores = [NormalDist().inv_cdf(rate) for rate in TAIL_RATES]
        tails = []
        for templates in (2**power for power in range(most.bit_length())):
            nearest = [
                distances[random.permutation(rows)[:templates]].min(axis=0)[
                    labels != labels[rows[0]]
                ]
                for rows in members
                for _ in range(DRAWS)
            ]
            quantiles = np.quantile(np.concatenate(nearest), TAIL_RATES)
            scale, location = np.polyfit(scores, np.log(quantiles), 1)
            tails.append(Tail(templates=templates, location=location, scale=scale))
        return cls(subjects=len(members), sequences=len(labels), tails=tails, margin=margin)

    def threshold(self, false_match_rate: float, subjects: int, templates: int) -> float:
        """The distance within which that share of strangers find somebody in such a gallery.

        Each subject is one more chance of a false match. A gallery smaller than the calibration's
        gets no looser threshold.
        """
        subjects = max(subjects, self.subjects)
        each = max(templates / subjects, MIN_TEMPLATES)
        rate = -math.expm1(math.log1p(-false_match_rate) / subjects)
        # Templates beyond the most that were measured count as independent chances.
        rate /= max(1, each / self.tails[-1].templates)
        log_distances = np.minimum.accumulate([tail.log_distance(rate) for tail in self.tails])
        counts = np.log([tail.templates for tail in self.tails])
        return math.exp(np.interp(math.log(each), counts, log_distances)) * (1 - self.margin)
