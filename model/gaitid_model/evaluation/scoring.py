"""From a protocol and its embeddings to the scores."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from natsort import natsorted

from gaitid_model.errors import EvaluationError
from gaitid_model.evaluation.metrics import Flags, mean
from gaitid_model.evaluation.open_set import Strangers
from gaitid_model.evaluation.paper import PUBLISHED
from gaitid_model.evaluation.protocols import Protocol
from gaitid_model.evaluation.scores import Condition, Counts, Rank1, Row, Scores
from gaitid_model.evaluation.search import Embeddings, Gallery, Outcomes

__all__ = ["Scores", "score"]

MOST_VIEWS = 16
MOST_RANKS = 50


def score(protocol: Protocol, usable: Flags, embeddings: Embeddings) -> Scores:
    """`usable` flags each row of the protocol's labels; only those rows' embeddings are read.

    A probe that is not usable counts as wrong, and such a gallery entry is absent.
    """
    rows = np.concatenate([protocol.gallery, protocol.probes])
    view_counts = Counter(protocol.labels[row].view for row in rows)
    views = _shown_views(protocol, view_counts)
    gallery = Gallery(protocol, usable, embeddings, views)
    if len(gallery.subjects) < 2:
        raise _too_many_refused("fewer than 2 subjects are left in the gallery")
    outcomes = {name: gallery.search(probes) for name, probes in protocol.conditions.items()}
    strangers = Strangers(outcomes.values())
    conditions = {
        name: _condition(protocol, name, views, gallery, found, strangers)
        for name, found in outcomes.items()
    }
    rank1 = mean(condition.rank1.mean for condition in conditions.values())
    if rank1 is None:
        raise _too_many_refused("the gallery has no view left but the probes' own")
    return Scores(
        protocol=protocol.name,
        gallery_walks=list(protocol.gallery_walks) if protocol.gallery_walks else None,
        comparable=protocol.comparable,
        counts=Counts(
            subjects=len({protocol.labels[row].subject for row in rows}),
            views=len(view_counts),
            gallery=len(protocol.gallery),
            probes=len(protocol.probes),
            refused=int((~usable[rows]).sum()),
            unused=len(protocol.labels) - len(rows),
            enrolled_subjects=len(gallery.enrolled),
            stranger_searches=strangers.searches,
        ),
        rank1=rank1,
        views=views,
        conditions=conditions,
    )


def _too_many_refused(consequence: str) -> EvaluationError:
    return EvaluationError(
        f"So many sequences were refused that {consequence}: "
        "check the silhouettes, or name other --gallery-walks."
    )


def _shown_views(protocol: Protocol, counts: Counter[str]) -> list[str]:
    if len(counts) < 2:
        return []
    # A cross-view score is the mean of the whole matrix, so there no view may be dropped.
    limit = None if protocol.cross_view else MOST_VIEWS
    return natsorted(view for view, _ in counts.most_common(limit))


def _condition(
    protocol: Protocol,
    name: str,
    views: Sequence[str],
    gallery: Gallery,
    found: Outcomes,
    strangers: Strangers,
) -> Condition:
    mated = _matrix(found, found.mated_in_view)
    if protocol.cross_view:
        matrix = _matrix(found, np.broadcast_to(gallery.has_view, found.mated_in_view.shape))
        rank1 = _across_views(matrix)
    else:
        matrix, first = mated, found.rank == 1
        by_view = [_per_cent(first[found.view == view]) for view in range(len(views))]
        rank1 = Rank1(mean=_per_cent(first), by_view=by_view)
    paper = None
    if published := PUBLISHED.get((protocol.name, name)):
        paper = Rank1(mean=published.rank1, by_view=[published.by_view.get(v) for v in views])
    last_rank = min(MOST_RANKS, len(gallery.subjects))
    at_rank = np.bincount(found.rank, minlength=last_rank + 1)[1 : last_rank + 1]
    return Condition(
        probes=len(found.rank),
        rank1=rank1,
        rank1_mated=_across_views(mated) if protocol.name == "ou-mvlp" else None,
        paper=paper,
        matrix=matrix,
        cmc=(100 * at_rank.cumsum() / len(found.rank)).tolist(),
        mean_ap=100 * float(found.average_precision.mean()),
        fnir=strangers.fnir(found),
        det=strangers.det(found),
        histograms=found.tally.histograms(),
    )


def _matrix(found: Outcomes, counted: Flags) -> list[Row]:
    """Rank-1 by probe view and gallery view, over the `[probes, views]` that are flagged."""
    views = range(counted.shape[1])
    return [
        [_per_cent(found.right_in_view[(found.view == own) & counted[:, v], v]) for v in views]
        for own in views
    ]


def _across_views(matrix: list[Row]) -> Rank1:
    rows = [row[:own] + row[own + 1 :] for own, row in enumerate(matrix)]
    return Rank1(
        mean=mean(cell for row in rows for cell in row), by_view=[mean(row) for row in rows]
    )


def _per_cent(flags: Flags) -> float | None:
    return 100 * float(flags.mean()) if len(flags) else None
