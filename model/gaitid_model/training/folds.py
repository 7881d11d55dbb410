"""Train DCRM on all folds but one, and score its softmax on that one."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np

from gaitid_model.evaluation.closed_set import ClassScores, class_scores, folds_of
from gaitid_model.labels import subjects_of
from gaitid_model.networks.embedder import Embedder
from gaitid_model.sequences import Packed
from gaitid_model.training import loop
from gaitid_model.training.learner import Learner
from gaitid_model.training.processes import Processes
from gaitid_model.training.recipe import Recipe

WHOLE = "Both branches, with BCGR"
VARIANTS = {
    "Plain branch": {"branches": "plain", "bcgr": False},
    "Dilated branch": {"branches": "dilated", "bcgr": False},
    "Plain branch, with BCGR": {"branches": "plain", "bcgr": True},
    "Dilated branch, with BCGR": {"branches": "dilated", "bcgr": True},
    WHOLE: {"branches": "both", "bcgr": True},
}
# By how many points the paper has the first ahead of the second.
PAPER = {
    ("Dilated branch", "Plain branch"): ClassScores(1.8, 1.2, 2.6),
    ("Dilated branch, with BCGR", "Plain branch, with BCGR"): ClassScores(1.6, 1.2, 1.3),
}


def score_fold(
    recipe: Recipe,
    sequences: Sequence[Packed],
    fold: int,
    processes: Processes,
    report: Callable[[float], None],
) -> ClassScores:
    """Every subject needs two sequences or more. `report` gets the share of the training done."""
    held_out = folds_of([sequence.label for sequence in sequences]) == fold
    training, test = (list(compress(sequences, some)) for some in (~held_out, held_out))
    learner = Learner(recipe, training, processes)
    for reached in loop.train(learner, recipe, processes, loop.Position()):
        report(reached.position.progress(recipe))
    embedder = Embedder(learner.network, processes.device, "windows")
    embeddings = np.stack(list(embedder.each(sequence.frames() for sequence in test)))
    classifier = learner.objective.classifier.numpy(force=True)
    logits = np.tensordot(embeddings, classifier).astype(np.float32) / np.float32(len(classifier))
    columns = {subject: column for column, subject in enumerate(subjects_of(training))}
    return class_scores(logits, np.array([columns[sequence.label.subject] for sequence in test]))
