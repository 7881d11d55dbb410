"""CASIA-B's cross-view protocol, closed and open set."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gaitid_model.arrays import Floats

GALLERY = ("nm-01", "nm-02", "nm-03", "nm-04")
PROBES = {"NM": ("nm-05", "nm-06"), "BG": ("bg-01", "bg-02"), "CL": ("cl-01", "cl-02")}

Texts = NDArray[np.str_]


class Labels(NamedTuple):
    """Of each sequence."""

    subject: Texts
    walk: Texts
    view: Texts

    @classmethod
    def of(cls, rows: Sequence[Sequence[str]]) -> "Labels":
        return cls(*np.array(rows).T)


def rank1(distances: Floats, probes: Labels, gallery: Labels) -> dict[str, float]:
    """Per cent right in each condition: the mean over every pair of two different views.

    `distances` is `[probes, gallery]`. A probe at an infinite distance counts as wrong.
    """
    cells: dict[str, list[float]] = {condition: [] for condition in PROBES}
    for gallery_view in np.unique(gallery.view):
        columns = gallery.view == gallery_view
        nearest = gallery.subject[columns][distances[:, columns].argmin(axis=1)]
        right = (nearest == probes.subject) & np.isfinite(distances[:, columns].min(axis=1))
        for condition, walks in PROBES.items():
            for view in np.unique(probes.view[probes.view != gallery_view]):
                cells[condition].append(
                    right[np.isin(probes.walk, walks) & (probes.view == view)].mean()
                )
    return {condition: 100 * float(np.mean(scores)) for condition, scores in cells.items()}


def fnir(distances: Floats, probes: Labels, gallery: Labels, fpir: float) -> dict[str, float]:
    """Per cent of enrolled people missed, at the threshold that lets `fpir` of strangers match.

    The first half of the subjects is enrolled, at every view but the probe's. One threshold serves
    all conditions.
    """
    subjects = np.unique(gallery.subject)
    enrolled = subjects[: len(subjects) // 2]
    usable = np.isin(gallery.subject, enrolled) & (probes.view[:, None] != gallery.view)
    distances = np.where(usable, distances, np.inf)
    best, known = distances.min(axis=1), np.isin(probes.subject, enrolled)
    threshold = np.quantile(best[~known], fpir, method="lower")
    found = (gallery.subject[distances.argmin(axis=1)] == probes.subject) & (best < threshold)
    return {
        condition: 100 * float(1 - found[known & np.isin(probes.walk, walks)].mean())
        for condition, walks in PROBES.items()
    }
