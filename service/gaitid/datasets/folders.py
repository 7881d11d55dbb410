"""Read a sequence from a file or a folder."""

import os
from pathlib import Path

from gaitid.datasets.pickles import to_npy
from gaitid.errors import Problem, Unusable
from gaitid.ingest.files import File
from gaitid.ingest.kinds import Kind
from gaitid.ingest.limits import MIN_FRAMES
from gaitid.ingest.names import (
    PICTURE_SUFFIXES,
    is_side_file,
    suffix_of,
)
from gaitid.ingest.sequence import Walk, read_walk
from gaitid.ingest.side_files import frames_in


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


def _load(path: str | Path) -> File:
    return File.of(os.path.split(path)[1], Path(path).read_bytes())


def length_of(folder: Path, name: str) -> int:
    try:
        return frames_in(_load(folder / name))
    except (Problem, OSError):
        return 0


def _is_picture(name: str) -> bool:
    suffix = suffix_of(name)
    return not suffix or suffix in PICTURE_SUFFIXES


def _is_pickle(file: File) -> bool:
    return suffix_of(file.name) == ".pkl" or file.kind is Kind.PICKLE
