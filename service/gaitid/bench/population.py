"""Any number of people who do not exist, mixed from the embeddings of some who do."""

import uuid
from collections.abc import Iterator
from typing import Self

import numpy as np
from sqlalchemy import insert

from gaitid.gallery import changes
from gaitid.gallery.encoding import pack_frames
from gaitid.gallery.enrolment import NewTemplate, insert_templates
from gaitid.gallery.texts import DEFAULT_GALLERY, folded
from gaitid.service import Service
from gaitid.storage.schema import now, subjects
from gaitid_model.arrays import Floats, Frames, Integers

TEMPLATES_A_SUBJECT = 5
PEOPLE_AT_ONCE = 200


class Population:
    """A person is a set of weights on the real subjects, the same in every condition.

    The weights have length 1, so people differ from each other and from walk to walk as much as
    the real ones do.
    """

    def __init__(self, real: Floats, people: int) -> None:
        """`real` is `[conditions, subjects, parts, channels]`."""
        self.shape = real.shape[2:]
        flat = real.reshape(*real.shape[:2], -1)
        self._means = flat.mean(axis=1)
        self._differences = flat - self._means[:, None]
        weights = np.random.default_rng(0).standard_normal((people, real.shape[1]), np.float32)
        self._weights = weights / np.linalg.norm(weights, axis=1, keepdims=True)

    @classmethod
    def like(cls, embeddings: Floats, people: int) -> Self:
        """From one walk of each subject. The other conditions lean towards other subjects."""
        leanings = [np.roll(embeddings, shift, 0) for shift in range(2 * TEMPLATES_A_SUBJECT)]
        return cls(0.8 * embeddings + 0.2 * np.stack(leanings), people)

    def blocks(self, people: range) -> Iterator[tuple[Integers, Floats]]:
        """Each template's person and embedding. A person has every second condition."""
        for start in range(0, len(people), PEOPLE_AT_ONCE):
            owners = np.repeat(people[start : start + PEOPLE_AT_ONCE], TEMPLATES_A_SUBJECT)
            yield owners, self._walks(owners, owners + 2 * np.arange(len(owners)))

    def probes(self, enrolled: int, count: int) -> Floats:
        """Half are enrolled people, in a condition that is new for them; half are strangers."""
        random = np.random.default_rng(1)
        who = np.r_[random.integers(0, enrolled, count // 2), enrolled + np.arange(count // 2)]
        return self._walks(who, who + 1 + 2 * random.integers(0, TEMPLATES_A_SUBJECT, len(who)))

    def _walks(self, people: Integers, conditions: Integers) -> Floats:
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
    for owners, embeddings in population.blocks(people):
        some = range(owners[0], owners[-1] + 1)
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
                for person, embedding in zip(owners, embeddings, strict=True)
            ]
            insert_templates(connection, service.store, gallery, new)
