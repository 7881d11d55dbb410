"""Which files of a folder make a sequence, and reading them."""

import os
from collections import defaultdict
from pathlib import Path

from gaitid.datasets.pickles import to_npy
from gaitid.errors import Problem, Unusable
from gaitid.ingest.files import File
from gaitid.ingest.kinds import Kind
from gaitid.ingest.limits import MIN_FRAMES
from gaitid.ingest.names import (
    ANIMATED_SUFFIXES,
    PICTURE_SUFFIXES,
    STILL_SUFFIXES,
    is_side_file,
    stem_of,
    suffix_of,
)
from gaitid.ingest.sequence import Walk, read_walk
from gaitid.ingest.side_files import frames_in

WHOLE_SEQUENCE_SUFFIXES = {".npy", ".pkl", ".zip"}
# These often lie beside the frames as their source or a preview, and then do not count.
OTHER_SEQUENCE_SUFFIXES = {
    *ANIMATED_SUFFIXES,
    *(".apng", ".gait", ".gz", ".json", ".npz", ".tar", ".tgz"),
    *(".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm"),
}


def read_sequence(location: Path, fps: float | None = None) -> Walk:
    files = list(map(_load, paths_of(location)))
    if not files:
        raise Unusable("empty_sequence", f"{location} holds no frames. Name one walk's own folder.")
    return read_walk([to_npy(f) if _is_pickle(f) else f for f in files], fps)


def paths_of(location: Path) -> list[str]:
    """A data set may have 20 million of these, which is too many to make `Path`s of."""
    if not location.is_dir():
        return [str(location)]
    with os.scandir(location) as listing:
        files = [item for item in listing if not item.is_dir() and not is_side_file(item.name)]
    pictures = [item for item in files if _is_picture(item.name)]
    return sorted(item.path for item in (pictures if len(pictures) >= MIN_FRAMES else files))


def sort_files(
    folder: Path, names: list[str], subfolders: list[str]
) -> tuple[list[str], list[str]]:
    """Those that are a frame each, and those that are a sequence each."""
    of_suffix = defaultdict(list)
    for name in names:
        of_suffix[suffix_of(name)].append(name)
    frames = []
    for suffix, group in of_suffix.items():
        may_be_frames = suffix in (*ANIMATED_SUFFIXES, ".npy", ".json") and len(group) >= MIN_FRAMES
        if suffix in ("", *STILL_SUFFIXES) or (
            may_be_frames and _length(folder / group[1]) == _length(folder / group[-2]) == 1
        ):
            frames += group
    others = sorted({*names} - {*frames})
    wholes = [name for name in others if suffix_of(name) in WHOLE_SEQUENCE_SUFFIXES]
    taken = {title_of(name) for name in (*wholes, *subfolders)}
    for name in others if len(frames) < MIN_FRAMES else []:
        suffix = suffix_of(name)
        is_new = suffix in OTHER_SEQUENCE_SUFFIXES and title_of(name) not in taken
        if is_new and suffix in ANIMATED_SUFFIXES and _length(folder / name) == 1:
            frames.append(name)
        elif is_new and (suffix != ".json" or _length(folder / name) > 1):
            taken.add(title_of(name))
            wholes.append(name)
    return frames, wholes


def _load(path: str | Path) -> File:
    return File.of(os.path.split(path)[1], Path(path).read_bytes())


def _length(path: Path) -> int:
    try:
        return frames_in(_load(path))
    except (Problem, OSError):
        return 0


def _is_picture(name: str) -> bool:
    suffix = suffix_of(name)
    return not suffix or suffix in PICTURE_SUFFIXES


def _is_pickle(file: File) -> bool:
    return suffix_of(file.name) == ".pkl" or file.kind is Kind.PICKLE


def title_of(name: str) -> str:
    return stem_of(name).removesuffix(".tar")
