"""What files' names say: which are frames, in what order, and of how many walks."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile

from natsort import index_natsorted, natsort_keygen, ns

from gaitid.ingest.limits import MIN_FPS, MIN_FRAMES

STILL_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm"}
ANIMATED_SUFFIXES = {".gif", ".tif", ".tiff", ".webp"}
PICTURE_SUFFIXES = STILL_SUFFIXES | ANIMATED_SUFFIXES
SIDE_SUFFIXES = (
    ".csv",
    ".db",
    ".docx",
    ".ini",
    ".log",
    ".md",
    ".txt",
    ".xlsx",
    ".xml",
    ".yaml",
    ".yml",
)
EXTENSION = re.compile(r"\.[a-zA-Z]\w*$")
LAST_NUMBER = re.compile(r"(?<!\d)\d+(?=\D*$)")
ENDS_WITH_CLOCK_TIME = re.compile(r"\d\d[-_.:]?\d\d[-_.:]?(\d\d)\D$")
ENDS_WITH_WHOLE_SECONDS = re.compile(r"\d\.$")
TRAILING_ZERO = re.compile(r"\.\d+0(?!\d)")
DIGITS_AS_ZERO = str.maketrans("123456789", "0" * 9)

natural_order = natsort_keygen(alg=ns.IGNORECASE)


def parts_of(path: str) -> tuple[str, ...]:
    """Split at both kinds of slash."""
    return tuple(part for part in path.replace("\\", "/").split("/") if part not in ("", "."))


def shared_parts(paths: Iterable[Sequence[str]]) -> list[str]:
    """Those with which all the paths begin."""
    levels = takewhile(lambda names: len({*names}) == 1, zip(*paths, strict=False))
    return [names[0] for names in levels]


def suffix_of(name: str) -> str:
    """In lower case. `frame.12` has none."""
    found = EXTENSION.search(name)
    return found[0].lower() if found else ""


def stem_of(name: str) -> str:
    """No longer than a file system allows, since sorting takes time for each character."""
    return EXTENSION.sub("", name[-255:])


def is_numbered(name: str) -> bool:
    return bool(LAST_NUMBER.search(stem_of(name)))


def is_side_file(*parts: str) -> bool:
    """Whether a path is what operating systems and tools leave beside the frames."""
    hidden = any(part.startswith(".") or part in ("__MACOSX", "@eaDir") for part in parts)
    return hidden or (bool(parts) and parts[-1].lower().endswith(SIDE_SUFFIXES))


def frame_order(names: Sequence[str]) -> list[int]:
    """The positions of `names` in time. Equal names keep their order."""
    # Padded numbers sort as text does, which is far quicker.
    if len({name.translate(DIGITS_AS_ZERO) for name in names}) == 1:
        return sorted(range(len(names)), key=names.__getitem__)
    stems = list(map(stem_of, names))
    # After a dot comes a counter (`cam1.10`) or a fraction of a second (`1.2`). A counter ends in 0
    # every ten frames; a fraction does only if it is padded, and then it sorts like a counter.
    seconds = all("." in stem and not TRAILING_ZERO.search(stem) for stem in stems)
    numbers = ns.FLOAT | ns.NOEXP if seconds else ns.INT
    return index_natsorted(stems, alg=ns.IGNORECASE | numbers)


def restart(names: Sequence[str]) -> tuple[str, str] | None:
    """Two names that show a second series, as `a-1`, `a-2`, … beside `b-1`, `b-2`, … do."""
    series = _series(names)
    long = [(before, found) for (before, _), found in series.items() if len(found) >= MIN_FRAMES]
    for (before, first), (next_before, second) in pairwise(long):
        if (in_both := first.keys() & second.keys()) and not _is_time(before, next_before):
            return first[min(in_both)], second[min(in_both)]
    # In `001_a1`, `001_a2`, `002_a1`, … the last number is a person's or a camera's. Were it a
    # part of a second, it would take more values.
    twins = [found for found in series.values() if len(found) > 1]
    if len(twins) >= MIN_FRAMES and len({number for found in twins for number in found}) < MIN_FPS:
        one, other, *_ = twins[0].values()
        return one, other
    return None


def missing_numbers(names: Sequence[str]) -> int:
    """How many frames one series of numbers skips, at its usual step."""
    series = _series(names)
    counted = [found for (before, _), found in series.items() if not before.endswith(".")]
    numbers = sorted(map(int, counted[0])) if len(series) == len(counted) == 1 else []
    steps = [second - first for first, second in pairwise(numbers) if second > first]
    usual = sorted(steps)[len(steps) // 4] if steps else 1
    return sum((2 * step + usual) // (2 * usual) - 1 for step in steps if step > usual)


def _series(names: Sequence[str]) -> dict[tuple[str, str], dict[str, str]]:
    """The names by the text around their last number, and by that number."""
    series: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for name in names:
        if number := LAST_NUMBER.search(stem := stem_of(name)):
            series[stem[: number.start()], stem[number.end() :]][number[0]] = name
    return series


def _is_time(prefix: str, next_prefix: str) -> bool:
    """Whether the numbers after these start again because a new second begins."""
    first, second = (ENDS_WITH_CLOCK_TIME.search(text) for text in (prefix, next_prefix))
    if first and second:
        return (int(second[1]) - int(first[1])) % 60 == 1
    return bool(ENDS_WITH_WHOLE_SECONDS.search(prefix))
