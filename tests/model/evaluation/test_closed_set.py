import numpy as np
import pytest

from gaitid_model.evaluation.closed_set import class_scores, folds_of
from gaitid_model.labels import Label


def test_each_subject_is_spread_evenly_over_ten_folds():
    sizes = {"a": 110, "b": 23, "c": 2}
    labels = [Label(name, str(n)) for name, size in sizes.items() for n in range(size)]
    folds, subjects = folds_of(labels), np.array([label.subject for label in labels])
    for counts in (folds, *(folds[subjects == name] for name in sizes)):
        assert np.ptp(np.bincount(counts, minlength=10)) <= 1
    assert np.ptp(folds[:11]) > 5 and list(folds[:10]) != sorted(folds[:10])


def test_scores_are_means_over_the_subjects_as_worked_by_hand():
    chances = [[0.7, 0.2, 0.1], [0.3, 0.6, 0.1], [0.4, 0.5, 0.1], [0.5, 0.1, 0.4]]
    # The softmax ignores what is added to a whole row.
    logits = (np.log(chances) + np.array([[0], [9], [-9], [3]])).astype(np.float32)
    assert class_scores(logits, np.array([0, 0, 1, 2])) == pytest.approx(
        (100 * (1 / 2 + 1 / 2 + 0) / 3, 100 * (1 / 2 + 1 + 0) / 3, 100 * (3 / 4 + 1 / 2 + 1) / 3)
    )


def test_a_subject_who_is_not_in_the_fold_is_not_scored():
    logits = np.float32([[9, 0, 0], [0, 0, 9]])
    assert class_scores(logits, np.array([0, 2])) == (100, 100, 100)
