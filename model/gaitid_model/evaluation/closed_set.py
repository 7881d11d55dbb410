"""The DCRM paper's scores: everybody is trained on, and a tenth of the sequences is held out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gaitid_model.arrays import Floats, Integers
from gaitid_model.evaluation.metrics import average_precision, numbered
from gaitid_model.labels import Label

FOLDS = 10


class ClassScores(NamedTuple):
    """Per cent, each a mean over the subjects that have a sequence in the fold."""

    precision: float
    recall: float
    mean_ap: float


def folds_of(labels: Sequence[Label]) -> Integers:
    """Each sequence's fold, always the same. A subject's sequences are dealt evenly among them."""
    subjects = numbered(label.subject for label in labels)
    order = np.lexsort((np.random.default_rng(0).random(len(labels)), subjects))
    return order.argsort() % FOLDS


def class_scores(logits: Floats, subjects: Integers) -> ClassScores:
    """From `[sequences, subjects]` and the true columns. A subject never named has precision 0."""
    present = np.unique(subjects)[:, None]
    true, named = subjects == present, logits.argmax(axis=1) == present
    right = (true & named).sum(axis=1)
    # The softmax's negative logarithm orders as it does, and is not rounded to ties.
    exact = logits.astype(np.float64)
    surprise = np.abs(np.logaddexp.reduce(exact, axis=1, keepdims=True) - exact).astype(np.float32)
    return ClassScores(
        100 * float(np.mean(right / named.sum(axis=1).clip(min=1))),
        100 * float(np.mean(right / true.sum(axis=1))),
        100 * float(average_precision(surprise.T[present[:, 0]], true).mean()),
    )
