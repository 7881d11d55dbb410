"""Which files of a folder are the frames of one sequence, which are a sequence each, and which
folders are unlikely to be subjects'."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

from gaitid.ingest.limits import MIN_FRAMES
from gaitid.ingest.names import ANIMATED_SUFFIXES, STILL_SUFFIXES, stem_of, suffix_of

WHOLE_SEQUENCE_SUFFIXES = {".npy", ".pkl", ".zip"}
# These often lie beside the frames as their source or a preview, and then do not count.
OTHER_SEQUENCE_SUFFIXES = {
    *ANIMATED_SUFFIXES,
    *(".apng", ".gait", ".gz", ".json", ".npz", ".tar", ".tgz"),
    *(".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm"),
}
# A folder one level off has the same shape as the right one, so only names can tell.
GROUP = re.compile(r"(train(ing)?|test(ing)?|val(id(ation)?)?|gallery|probe|query)([-_ ]?set)?")
WALK = re.compile(
    r"(nm|bg|cl|walk|seq(uence)?|take|clip|video|session|day|cam(era)?|view)[-_ ]?\d+"
    r"|(mon|tues|wednes|thurs|fri|satur|sun)day|\d{4}-\d\d-\d\d.*|front|back|side|left|right"
)


class Sorted(NamedTuple):
    frames: list[str]
    wholes: list[str]
    strays: list[str]


def sort_files(
    names: list[str], subfolders: Collection[str], length: Callable[[str], int], *, is_subject: bool
) -> Sorted:
    """`length` gives the number of frames in a file."""
    frames, wholes = _by_suffix(names, subfolders, length)
    # A few pictures beside the walks are a portrait or a preview, not a walk that is too short.
    if (subfolders or wholes or is_subject) and len(frames) < MIN_FRAMES:
        frames = []
    # A walk's or a view's folder with one animation in it is named by the folder.
    if len(wholes) == 1 and suffix_of(wholes[0]) in ANIMATED_SUFFIXES and not is_subject:
        frames, wholes = wholes, []
    return Sorted(frames, wholes, sorted({*names} - {*wholes, *frames}))


def group_among(subjects: Collection[str]) -> str | None:
    return next((name for name in subjects if GROUP.fullmatch(name.lower())), None)


def named_like_walks(subjects: Collection[str]) -> bool:
    return bool(subjects) and all(WALK.fullmatch(name.lower()) for name in subjects)


def title_of(name: str) -> str:
    return stem_of(name).removesuffix(".tar")


def _by_suffix(
    names: list[str], subfolders: Collection[str], length: Callable[[str], int]
) -> tuple[list[str], list[str]]:
    of_suffix = defaultdict(list)
    for name in names:
        of_suffix[suffix_of(name)].append(name)
    frames = []
    for suffix, group in of_suffix.items():
        may_be_frames = suffix in (*ANIMATED_SUFFIXES, ".npy", ".json") and len(group) >= MIN_FRAMES
        if suffix in ("", *STILL_SUFFIXES) or (
            may_be_frames and length(group[1]) == length(group[-2]) == 1
        ):
            frames += group
    others = sorted({*names} - {*frames})
    wholes = [name for name in others if suffix_of(name) in WHOLE_SEQUENCE_SUFFIXES]
    taken = {title_of(name) for name in (*wholes, *subfolders)}
    for name in others if len(frames) < MIN_FRAMES else []:
        suffix = suffix_of(name)
        is_new = suffix in OTHER_SEQUENCE_SUFFIXES and title_of(name) not in taken
        if is_new and suffix in ANIMATED_SUFFIXES and length(name) == 1:
            frames.append(name)
        elif is_new and (suffix != ".json" or length(name) > 1):
            taken.add(title_of(name))
            wholes.append(name)
    return frames, wholes
