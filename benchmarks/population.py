"""Any number of people who do not exist, mixed from the embeddings of some who do."""

import uuid
from contextlib import closing
from pathlib import Path

import numpy as np
from sqlalchemy import insert

from gaitid.datasets.layouts import Entry, find_sequences
from gaitid.gallery import changes
from gaitid.gallery.encoding import pack_frames
from gaitid.gallery.enrolment import NewTemplate, insert_templates
from gaitid.gallery.texts import DEFAULT_GALLERY, folded
from gaitid.inference.worker import Worker
from gaitid.service import Service
from gaitid.storage.schema import now, subjects
from gaitid_model.arrays import FPS, Floats, Frames, Integers
from gaitid_model.bundle import Bundle
from gaitid_model.labels import subjects_of

SUBJECTS = "075..124"
TEMPLATES_A_SUBJECT = 5
PEOPLE_AT_ONCE = 200
CONDITIONS = [
    *(("nm-01", "036"), ("nm-02", "090"), ("nm-03", "144"), ("nm-04", "000")),
    *(("nm-05", "072"), ("nm-06", "126"), ("bg-01", "054"), ("bg-02", "108")),
    *(("cl-01", "090"), ("cl-02", "162")),
]


def real_walks(data: Path) -> list[list[Entry]]:
    """`[conditions][subjects]`, of the subjects who have a second of every condition."""
    entries = find_sequences(data / "casia-b", SUBJECTS)
    found = {tuple(e.label): e for e in entries if len(np.load(e.location, "r")) >= FPS}
    whole = [s for s in subjects_of(entries) if all((s, *c) in found for c in CONDITIONS)]
    return [[found[subject, *condition] for subject in whole] for condition in CONDITIONS]


def real_embeddings(data: Path, bundle: Bundle, cache: Path) -> Floats:
    """Of the `real_walks`. `cache` is an `.npy` file that keeps them."""
    if not cache.exists():
        with closing(Worker(bundle, "auto")) as worker:
            rows = [[worker.embed(e.read().frames).result() for e in r] for r in real_walks(data)]
        np.save(cache, rows)
    embeddings: Floats = np.load(cache)
    return embeddings


class Population:
    """A person is a set of weights on the real subjects, the same in every condition.

    The weights have length 1, so people differ from each other and from walk to walk as much as
    the real ones do.
    """

    def __init__(self, real: Floats, people: int) -> None:
        self.shape = real.shape[2:]
        flat = real.reshape(*real.shape[:2], -1)
        self._means = flat.mean(axis=1)
        self._differences = flat - self._means[:, None]
        weights = np.random.default_rng(0).standard_normal((people, real.shape[1]), np.float32)
        self._weights = weights / np.linalg.norm(weights, axis=1, keepdims=True)

    def enrolled(self, people: range) -> tuple[Integers, Floats]:
        """Each template's person and embedding. A person has every second condition."""
        owners = np.repeat(people, TEMPLATES_A_SUBJECT)
        return owners, self.walks(owners, owners + 2 * np.arange(len(owners)))

    def walks(self, people: Integers, conditions: Integers) -> Floats:
        """An embedding for each pair of a person and a condition."""
        conditions = conditions % len(self._means)
        mixed = np.empty((len(people), self._means.shape[1]), np.float32)
        for condition in np.unique(conditions):
            rows = conditions == condition
            mixed[rows] = self._weights[people[rows]] @ self._differences[condition]
            mixed[rows] += self._means[condition]
        return mixed.reshape(-1, *self.shape)


def fill(service: Service, population: Population, frames: Frames, people: range) -> None:
    """Store `people` in the default gallery, each under their number. All get the same frames."""
    packed = pack_frames(frames)
    for start in range(0, len(people), PEOPLE_AT_ONCE):
        some = people[start : start + PEOPLE_AT_ONCE]
        with service.database.writing() as connection:
            gallery, _ = changes.lock_or_create(connection, DEFAULT_GALLERY)
            rows = connection.scalars(
                insert(subjects)
                .values(gallery=gallery, metadata={})
                .returning(subjects.c.id, sort_by_parameter_order=True),
                [{"subject_id": str(n), "folded": folded(str(n), None)} for n in some],
            ).all()
            new = [
                NewTemplate(rows[person - some.start], uuid.uuid4(), now(), packed, embedding)
                for person, embedding in zip(*population.enrolled(some), strict=True)
            ]
            insert_templates(connection, service.store, gallery, new)
