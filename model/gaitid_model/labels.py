"""Who a sequence shows, and which published data set a collection of them is."""

import re
from collections.abc import Sequence
from typing import NamedTuple


class Label(NamedTuple):
    subject: str
    walk: str
    view: str = ""


def is_casia_b(labels: Sequence[Label]) -> bool:
    return _all_match(labels, r"\d{3}/(nm|bg|cl)-\d\d/\d{3}")


def is_ou_mvlp(labels: Sequence[Label]) -> bool:
    return _all_match(labels, r"\d{5}/0[01]/\d{3}")


def _all_match(labels: Sequence[Label], pattern: str) -> bool:
    return bool(labels) and all(re.fullmatch(pattern, "/".join(label)) for label in labels)
