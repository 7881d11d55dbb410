"""Searches the gallery with blocks of probes, and keeps a few numbers about each probe."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gaitid_model.arrays import Floats, Integers
from gaitid_model.distance import distance_matrix
from gaitid_model.errors import EvaluationError
from gaitid_model.evaluation import metrics
from gaitid_model.evaluation.histograms import Tally
from gaitid_model.evaluation.metrics import Flags, Shares
from gaitid_model.evaluation.protocols import Protocol

Embeddings = Callable[[Integers], Floats]

BLOCK_DISTANCES = 2**24
BLOCK_EMBEDDINGS = 1024
"""The most that are asked for at once. OU-MVLP's whole gallery would take 4 GB."""


@dataclass(eq=False)
class Outcomes:
    """Of each probe. Subjects and views are numbers; a view outside the matrix is −1."""

    subject: Integers
    view: Integers
    usable: Flags
    stranger: Flags
    mated_in_view: Flags
    """`[probes, views]`: whether the gallery holds the probe's subject in that view."""
    right_in_view: Flags
    """`[probes, views]`: whether the probe's subject comes first among that view's entries."""
    rank: Integers
    """Of the probe's subject among the gallery's, from 1; 0 if it was not found."""
    average_precision: Shares
    best: Floats
    """The distance of the nearest subject enrolled for the open set."""
    best_is_mate: Flags
    tally: Tally


class Gallery:
    """The protocol's usable gallery entries, those of one subject side by side."""

    def __init__(
        self, protocol: Protocol, usable: Flags, embeddings: Embeddings, views: Sequence[str]
    ) -> None:
        self._protocol, self._usable, self._embeddings = protocol, usable, embeddings
        self._subject = metrics.numbered(label.subject for label in protocol.labels)
        self._view = metrics.numbered(label.view for label in protocol.labels)
        places = {view: place for place, view in enumerate(views)}
        self._place = np.array([places.get(label.view, -1) for label in protocol.labels])

        rows = protocol.gallery[usable[protocol.gallery]]
        self._rows = rows[np.argsort(self._subject[rows], kind="stable")]
        self.subjects, self._starts = np.unique(self._subject[self._rows], return_index=True)
        self._columns = [np.flatnonzero(self._place[self._rows] == p) for p in places.values()]
        self.has_view = np.array([len(columns) > 0 for columns in self._columns], np.bool_)

        # Distractors never search, so they have no say in where the halves meet.
        searching = np.intersect1d(self.subjects, self._subject[protocol.probes])
        self.enrolled = np.setdiff1d(self.subjects, searching[len(searching) // 2 :])

    def search(self, probes: Integers) -> Outcomes:
        """A refused probe keeps the outcome of a search that found nobody."""
        subject, count = self._subject[probes], len(probes)
        mated = np.zeros((count, len(self._columns)), np.bool_)
        for place, columns in enumerate(self._columns):
            mated[:, place] = np.isin(subject, self._subject[self._rows[columns]])
        outcomes = Outcomes(
            subject=subject,
            view=self._place[probes],
            usable=self._usable[probes],
            stranger=~np.isin(subject, self.enrolled),
            mated_in_view=mated,
            right_in_view=np.zeros_like(mated),
            rank=np.zeros(count, np.int64),
            average_precision=np.zeros(count),
            best=np.full(count, np.inf, np.float32),
            best_is_mate=np.zeros(count, np.bool_),
            tally=Tally(),
        )
        size = min(BLOCK_EMBEDDINGS, max(1, BLOCK_DISTANCES // len(self._rows)))
        for block in _blocks(np.flatnonzero(outcomes.usable), size):
            self._search_block(probes[block], outcomes, block)
        return outcomes

    def _search_block(self, probes: Integers, outcomes: Outcomes, block: Integers) -> None:
        distances = self._distances(probes)
        mates = self._subject[probes, None] == self._subject[self._rows]
        for place, columns in enumerate(self._columns):
            outcomes.right_in_view[block, place] = metrics.nearest_is_mate(
                distances.take(columns, axis=1), mates.take(columns, axis=1)
            )

        if self._protocol.cross_view:
            distances[self._view[probes, None] == self._view[self._rows]] = np.inf
        outcomes.average_precision[block] = metrics.average_precision(distances, mates)
        outcomes.tally.add(distances, mates)

        # From here on a column is a subject, at the distance of its nearest entry.
        distances, mates = np.minimum.reduceat(distances, self._starts, 1), mates[:, self._starts]
        outcomes.rank[block] = metrics.ranks(distances, mates)
        distances[:, ~np.isin(self.subjects, self.enrolled)] = np.inf
        outcomes.best[block] = distances.min(axis=1)
        outcomes.best_is_mate[block] = metrics.nearest_is_mate(distances, mates)

    def _distances(self, probes: Integers) -> Floats:
        embedded = self._embeddings(probes)
        with np.errstate(invalid="ignore", over="ignore"):
            distances = np.hstack(
                [
                    distance_matrix(embedded, self._embeddings(rows))
                    for rows in _blocks(self._rows, BLOCK_EMBEDDINGS)
                ]
            )
        if not np.isfinite(distances).all():
            raise EvaluationError(
                "The model gives embeddings that are not finite: evaluate an earlier checkpoint."
            )
        return distances


def _blocks(rows: Integers, size: int) -> Iterator[Integers]:
    return (rows[start : start + size] for start in range(0, len(rows), size))
