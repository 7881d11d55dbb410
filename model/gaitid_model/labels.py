"""Who a sequence shows, and which published data set a collection of them is."""

import re
from collections.abc import Sequence
from typing import NamedTuple


class Label(NamedTuple):
    subject: str
    walk: str
    view: str = ""


def is_casia_b(labels: Sequence[Label]) -> bool:
    return _most_match(labels, r"\d{3}/(nm|bg|cl)-\d\d/\d{3}")


def is_ou_mvlp(labels: Sequence[Label]) -> bool:
    return _most_match(labels, r"\d{5}/0[01]/\d{3}")


def _most_match(labels: Sequence[Label], pattern: str) -> bool:
    """An odd folder among thousands must not change the split or the protocol."""
    matching = sum(bool(re.fullmatch(pattern, "/".join(label))) for label in labels)
    return matching > 0.9 * len(labels)
