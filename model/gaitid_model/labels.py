"""Who a sequence shows, and which published data set a collection of them is."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol, TypeVar


class Label(NamedTuple):
    subject: str
    walk: str
    view: str = ""


class Labelled(Protocol):
    @property
    def label(self) -> Label: ...


T = TypeVar("T", bound=Labelled)


def subjects_of(sequences: Iterable[Labelled]) -> list[str]:
    return list(dict.fromkeys(sequence.label.subject for sequence in sequences))


def of_subjects(sequences: Iterable[T], subjects: Iterable[str]) -> list[T]:
    chosen = set(subjects)
    return [sequence for sequence in sequences if sequence.label.subject in chosen]


def is_casia_b(labels: Sequence[Label]) -> bool:
    return _most_match(labels, r"\d{3}/(nm|bg|cl)-\d\d/\d{3}")


def is_ou_mvlp(labels: Sequence[Label]) -> bool:
    return _most_match(labels, r"\d{5}/0[01]/\d{3}")


def _most_match(labels: Sequence[Label], pattern: str) -> bool:
    """An odd folder among thousands must not change the split or the protocol."""
    matching = sum(bool(re.fullmatch(pattern, "/".join(label))) for label in labels)
    return matching > 0.9 * len(labels)
