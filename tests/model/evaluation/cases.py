"""Small data sets to score."""

from itertools import product

import numpy as np

from gaitid_model.evaluation.protocols import choose
from gaitid_model.evaluation.scoring import score
from gaitid_model.labels import Label


def grid(subjects, walks, views=("",)):
    return [Label(*names) for names in product(subjects, walks, views)]


def on_a_line(text):
    """Labels and embeddings from `subject/walk/view=position`; a position of `x` is refused."""
    names, positions = zip(*(entry.split("=") for entry in text.split()), strict=True)
    points = np.array([np.nan if p == "x" else float(p) for p in positions], np.float32)
    return [Label(*name.split("/")) for name in names], points.reshape(-1, 1, 1)


def scattered(labels, seed=0):
    """Whole numbers near each subject's centre: distances are exact, and often tie."""
    random = np.random.default_rng(seed)
    centres = {label.subject: random.integers(30, size=(2, 1)) for label in labels}
    noise = random.integers(9, size=(len(labels), 2, 1))
    return (np.array([centres[label.subject] for label in labels]) + noise).astype(np.float32)


def scored(labels, embeddings, name=None, gallery_walks=None):
    """Rows of NaN stand for refused sequences."""
    usable = ~np.isnan(embeddings).any(axis=(1, 2))

    def read(rows):
        assert usable[rows].all()
        return embeddings[rows]

    return score(choose(name, labels, gallery_walks), usable, read)
