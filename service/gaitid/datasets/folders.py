"""Read a sequence from a file or a folder."""

import os
from pathlib import Path

from gaitid.datasets.paths import paths_of
from gaitid.datasets.pickles import to_npy
from gaitid.errors import Problem, Unusable
from gaitid.ingest.files import File
from gaitid.ingest.kinds import Kind
from gaitid.ingest.names import (
    suffix_of,
)
from gaitid.ingest.sequence import Walk, read_walk
from gaitid.ingest.side_files import frames_in


def read_sequence(location: Path, fps: float | None = None) -> Walk:
    files = list(map(_load, paths_of(location)))
    if not files:
        raise Unusable("empty_sequence", f"{location} holds no frames. Name one walk's own folder.")
    return read_walk([to_npy(f) if _is_pickle(f) else f for f in files], fps)


def _load(path: str | Path) -> File:
    return File.of(os.path.split(path)[1], Path(path).read_bytes())


def length_of(folder: Path, name: str) -> int:
    try:
        return frames_in(_load(folder / name))
    except (Problem, OSError):
        return 0


def _is_pickle(file: File) -> bool:
    return suffix_of(file.name) == ".pkl" or file.kind is Kind.PICKLE
