"""How near strangers come, and so how near a match must be.

Strangers come nearer in a larger gallery, when two sequences look alike (the same view, similar
clothes), and when both are short. The threshold allows for all three.
"""

import math
from itertools import pairwise
from statistics import NormalDist
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from gaitid_model.arrays import Floats, Frames, Integers
from gaitid_model.gei import gei, gei_differences, is_gei

DEFAULT_RATE = 0.01
# The tail is fitted between these shares of the comparisons.
TAIL_RATES = np.geomspace(0.001, 0.05, 12)
DRAWS = 16
# Pairs are banded at these quantiles of their GEI difference, most finely where they look alike.
BANDS = (0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 1)
# A gallery counts as having at least this many templates a subject.
MIN_TEMPLATES = 4
# By the frames in the longer of two sequences: the share of the usual distance that is left
# between strangers. Measured on clips of CASIA-B's subjects 075–099, with `base` unjoined.
SHORT = {10: 0.74, 15: 0.78, 20: 0.85, 30: 0.92, 48: 1.0}


class Tail(BaseModel, frozen=True):
    """The low end of a stranger's distance to the nearest of one subject's `templates`.

    It is log-normal: `location` and `scale` are those of the distance's logarithm.
    """

    templates: int = Field(ge=1)
    location: float
    scale: float = Field(ge=0)

    def log_distance(self, rate: float) -> float:
        return self.location + self.scale * NormalDist().inv_cdf(rate)


class Likeness(BaseModel, frozen=True):
    """By two sequences' GEI difference: the share that is left of unlike strangers' distance."""

    differences: list[float]
    shares: list[float]

    @classmethod
    def fit(cls, distances: Floats, differences: Floats) -> Self:
        """From both measures of pairs of different people."""
        rate = min(0.5, max(TAIL_RATES[0], 10 / (BANDS[1] * len(distances))))
        edges = np.quantile(differences, BANDS)
        bands = [(low <= differences) & (differences <= high) for low, high in pairwise(edges)]
        bands = [band for band in bands if band.any()]
        nearest = np.array([np.quantile(distances[band], rate) for band in bands])
        nearest = np.minimum.accumulate(nearest[::-1])[::-1]
        return cls(
            differences=[float(np.median(differences[band])) for band in bands],
            shares=(nearest / nearest[-1]).tolist(),
        )

    def share(self, differences: Floats) -> Floats:
        return np.interp(differences, self.differences, self.shares).astype(np.float32)


class Strangers(BaseModel, frozen=True):
    """The distribution of distances between different people."""

    subjects: int = Field(ge=1)
    sequences: int
    likeness: Likeness
    tails: list[Tail] = Field(min_length=1)
    """Of distances divided by their pair's share."""
    margin: float = Field(ge=0, lt=1)
    """The share by which a threshold is tightened for cameras other than the calibration's."""

    @classmethod
    def fit(cls, distances: Floats, differences: Floats, labels: Integers, margin: float) -> Self:
        """From the distances and GEI differences of all pairs, and each sequence's subject."""
        apart = labels[:, None] != labels
        likeness = Likeness.fit(distances[apart], differences[apart])
        distances = distances / likeness.share(differences)
        members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        most = int(np.median([len(rows) for rows in members]))
        random = np.random.default_rng(0)
        scores = [NormalDist().inv_cdf(rate) for rate in TAIL_RATES]
        tails = []
        for templates in (2**power for power in range(most.bit_length())):
            nearest = [
                distances[random.permutation(rows)[:templates]].min(axis=0)[apart[rows[0]]]
                for rows in members
                for _ in range(DRAWS)
            ]
            quantiles = np.quantile(np.concatenate(nearest), TAIL_RATES)
            scale, location = np.polyfit(scores, np.log(quantiles), 1)
            tails.append(Tail(templates=templates, location=location, scale=max(scale, 0)))
        return cls(
            subjects=len(members),
            sequences=len(labels),
            likeness=likeness,
            tails=tails,
            margin=margin,
        )

    def threshold(self, false_match_rate: float, subjects: int, templates: int) -> float:
        """The distance within which that share of strangers find somebody in such a gallery.

        Multiply it by a pair's `share`. Each subject is one more chance of a false match. A gallery
        smaller than the calibration's gets no looser threshold.
        """
        subjects = max(subjects, self.subjects)
        rate = -math.expm1(math.log1p(-false_match_rate) / subjects)
        return self.subject_threshold(rate, templates / subjects)

    def subject_threshold(self, rate: float, templates: float) -> float:
        """The distance within which that share of strangers come to one subject's templates."""
        each = max(templates, MIN_TEMPLATES)
        # Templates beyond the most that were measured count as independent chances.
        rate /= max(1, each / self.tails[-1].templates)
        log_distances = np.minimum.accumulate([tail.log_distance(rate) for tail in self.tails])
        counts = np.log([tail.templates for tail in self.tails])
        return math.exp(np.interp(math.log(each), counts, log_distances)) * (1 - self.margin)

    def share(self, probe: Frames, template: Frames) -> float:
        """How much of the gallery's threshold these two sequences get, at most 1."""
        alike = self.likeness.share(gei_differences(gei(probe)[None], gei(template)[None]))
        frames = max(math.inf if is_gei(walk) else len(walk) for walk in (probe, template))
        short = np.interp(frames, list(SHORT), list(SHORT.values()))
        return float(alike.item() * short)
