"""What the names of frames say about their order, and about how many walks they are."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from natsort import index_natsorted, natsort_keygen, ns

from gaitid.ingest.limits import MIN_FRAMES

EXTENSION = re.compile(r"\.[a-zA-Z]\w*$")
LAST_NUMBER = re.compile(r"(?<!\d)\d+(?=\D*$)")
ENDS_WITH_CLOCK_TIME = re.compile(r"\d\d[-_.:]?\d\d[-_.:]?(\d\d)\D$")
ENDS_WITH_WHOLE_SECONDS = re.compile(r"\d\.$")
TRAILING_ZERO = re.compile(r"\.\d+0(?!\d)")

natural_order = natsort_keygen(alg=ns.IGNORECASE)


def frame_order(names: Sequence[str]) -> list[int]:
    """The positions of `names` in time. Equal names keep their order."""
    stems = [EXTENSION.sub("", name) for name in names]
    # After a dot comes a counter (`cam1.10`) or a fraction of a second (`1.2`). A counter ends in 0
    # every ten frames; a fraction does only if it is padded, and then it sorts like a counter.
    seconds = all("." in stem and not TRAILING_ZERO.search(stem) for stem in stems)
    numbers = ns.FLOAT | ns.NOEXP if seconds else ns.INT
    return index_natsorted(stems, alg=ns.IGNORECASE | numbers)


def restart(names: Sequence[str]) -> tuple[str, str] | None:
    """Two names that show a second series, as `a-1`, `a-2`, … beside `b-1`, `b-2`, … do."""
    series: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name in names:
        stem = EXTENSION.sub("", name)
        if number := LAST_NUMBER.search(stem):
            series[stem[: number.start()], stem[number.end() :]][number[0]] = name
    long = [(before, found) for (before, _), found in series.items() if len(found) >= MIN_FRAMES]
    for (before, first), (next_before, second) in pairwise(long):
        if (in_both := first.keys() & second.keys()) and not _is_time(before, next_before):
            return first[min(in_both)], second[min(in_both)]
    return None


def _is_time(prefix: str, next_prefix: str) -> bool:
    """Whether the numbers after these start again because a new second begins."""
    first, second = (ENDS_WITH_CLOCK_TIME.search(text) for text in (prefix, next_prefix))
    if first and second:
        return (int(second[1]) - int(first[1])) % 60 == 1
    return bool(ENDS_WITH_WHOLE_SECONDS.search(prefix))
