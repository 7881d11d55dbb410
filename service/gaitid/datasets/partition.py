"""Which subjects are trained on, and which are held out."""

import hashlib
import json
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from gaitid.errors import SetupError
from gaitid_model.calibration import FEWEST_SUBJECTS, MIN_SUBJECTS
from gaitid_model.evaluation.paper import CASIA_B_SUBJECTS
from gaitid_model.labels import Label, is_casia_b
from gaitid_model.training.run import Run

KEYS = ("TRAIN_SET", "VALIDATION_SET", "TEST_SET", "EARLIER_SET")
HELD_OUT_SHARE = 0.2
FEWEST_TO_TRAIN_ON = 2


class Partition(NamedTuple):
    train: list[str]
    validation: list[str]
    """For validation and the threshold."""
    test: list[str]
    earlier: Sequence[str] = ()
    """Those on whom the model was trained before this run."""

    @classmethod
    def of(cls, train: list[str], test: list[str]) -> Self:
        """Where there are enough, half of the test subjects are left for a blind test."""
        half = len(test) // 2
        return cls(train, test[:half] if half >= MIN_SUBJECTS else test, test)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            fields = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise SetupError(f"{path} is not a JSON object: {error}") from error
        if unknown := [k for k in fields if k.upper().endswith("_SET") and k not in KEYS]:
            raise SetupError(f"{path} has {unknown[0]!r}, which is none of {', '.join(KEYS[:3])}.")
        sets = [fields.get(key, None if key in ("TRAIN_SET", "TEST_SET") else []) for key in KEYS]
        for key, names in zip(KEYS, sets, strict=True):
            if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
                raise SetupError(f'{path} needs {key}, a list of folder names such as ["001"].')
        train, validation, test, earlier = (list(dict.fromkeys(names or [])) for names in sets)
        if both := set(train) & {*validation, *test}:
            raise SetupError(f"{path} has subject {min(both)!r} both in TRAIN_SET and held out.")
        return cls(train, validation, test, earlier)

    @classmethod
    def automatic(cls, labels: Sequence[Label], earlier: Collection[str] = ()) -> Self:
        """CASIA-B's published split, or else a fifth of the subjects, and more of a small set.

        Nobody of `earlier` is held out.
        """
        subjects = list(dict.fromkeys(label.subject for label in labels))
        test = [name for name in casia_b_test_subjects(labels) if name not in earlier]
        if not FEWEST_SUBJECTS <= len(test) <= len(subjects) - FEWEST_TO_TRAIN_ON:
            at_least = max(FEWEST_SUBJECTS, min(MIN_SUBJECTS, len(subjects) // 3))
            count = max(at_least, round(HELD_OUT_SHARE * len(subjects)))
            new = [name for name in subjects if name not in earlier]
            # By hash, so that a subject tends to stay on its side as the data grows.
            test = sorted(new, key=lambda name: hashlib.sha256(name.encode()).digest())[:count]
        held_out = set(test)
        train = [name for name in subjects if name not in held_out]
        test = [name for name in subjects if name in held_out]
        return cls.of(train, test) if len(test) >= 5 * MIN_SUBJECTS else cls(train, test, test)

    def to_json(self) -> str:
        return json.dumps(dict(zip(KEYS, self, strict=True)), indent=2) + "\n"


def casia_b_test_subjects(labels: Sequence[Label]) -> list[str]:
    subjects = dict.fromkeys(label.subject for label in labels) if is_casia_b(labels) else {}
    return [name for name in subjects if name in CASIA_B_SUBJECTS]


def trained_subjects(model: Path) -> set[str]:
    """As the run records in whose folder `model` lies; none for a model from elsewhere."""
    run = Run(model.absolute().parent)
    if not (run.marker.exists() and run.partition.exists()):
        return set()
    partition = Partition.read(run.partition)
    return {*partition.train, *partition.earlier}
