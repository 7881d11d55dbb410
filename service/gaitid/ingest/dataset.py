"""Labelled sequences on disk: a folder for each subject, with sequences at any depth below."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gaitid.errors import SetupError
from gaitid.ingest.files import File, is_side_file
from gaitid.ingest.names import natural_order
from gaitid.ingest.sequence import Walk, read_walk

WHOLE_SEQUENCE_SUFFIXES = {".npy", ".zip"}


class Entry(NamedTuple):
    """A sequence: one `.npy` or `.zip`, or the other files of one folder."""

    subject: str
    location: Path
    paths: list[Path]

    def read(self) -> Walk:
        return read_walk([File(path.name, path.read_bytes()) for path in self.paths])


def find_sequences(root: Path, selection: str | None = None) -> list[Entry]:
    """`selection` lists subjects and ranges of them, as in `001..074,080`; none means all."""
    subjects = sorted(
        (path.name for path in root.iterdir() if path.is_dir() and not is_side_file(path.name)),
        key=natural_order,
    )
    if selection is not None:
        subjects = _select(subjects, selection, root)
    entries = [entry for subject in subjects for entry in _entries(root / subject)]
    if not entries:
        raise SetupError(f"{root} holds no sequences. It needs a folder for each subject.")
    return entries


def _select(subjects: list[str], selection: str, root: Path) -> list[str]:
    chosen: set[str] = set()
    for span in selection.split(","):
        ends = [name.strip() for name in span.split("..", 1)]
        for name in ends:
            if name not in subjects:
                raise SetupError(f"{root} has no subject {name!r}.")
        positions = sorted(subjects.index(name) for name in ends)
        chosen.update(subjects[positions[0] : positions[-1] + 1])
    return [subject for subject in subjects if subject in chosen]


def _entries(subject: Path) -> Iterator[Entry]:
    for folder, subfolders, names in os.walk(subject, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if not is_side_file(name))
        paths = [Path(folder, name) for name in sorted(names) if not is_side_file(name)]
        frames = []
        for path in paths:
            if path.suffix.lower() in WHOLE_SEQUENCE_SUFFIXES:
                yield Entry(subject.name, path, [path])
            else:
                frames.append(path)
        if frames:
            yield Entry(subject.name, Path(folder), frames)
