"""Find the sequences in a folder, and their labels from where they lie."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gaitid.datasets.folders import length_of, read_sequence
from gaitid.errors import SetupError
from gaitid.ingest.folders import sort_files, title_of
from gaitid.ingest.names import (
    is_side_file,
    natural_order,
)
from gaitid.ingest.sequence import Walk
from gaitid_model.labels import Label, of_subjects, subjects_of

OU_MVLP_FOLDER = re.compile(r"Silhouette_(?P<view>\d+)-(?P<walk>\d+)", re.IGNORECASE)


class Entry(NamedTuple):
    """A sequence: one file, or the pictures in one folder."""

    label: Label
    location: Path

    def read(self) -> Walk:
        return read_sequence(self.location)


def scan(root: Path) -> tuple[list[Entry], list[Path]]:
    """The sequences in natural order, and the files that belong to none."""
    folders, strays = _folders(root), list[Path]()
    ou_mvlp = [found for folder in folders if (found := OU_MVLP_FOLDER.fullmatch(folder.name))]
    if ou_mvlp:
        entries = [
            Entry(Label(_text(subject.name), found["walk"], found["view"]), location)
            for found in ou_mvlp
            for subject in _folders(root / found[0])
            for location in _locations(subject, strays, is_walk=True)
        ]
    else:
        entries = [
            Entry(_label(subject, location), location)
            for subject in folders
            for location in _locations(subject, strays)
        ]
    if not entries:
        raise SetupError(
            f"{root} holds no sequences. It needs a folder for each subject, and in that each walk "
            "as a folder of pictures or as one file, such as an .npy, a .pkl, a .zip or an .mp4. "
            "To be enrolled, a gait energy image needs a folder of its own."
        )
    return sorted(entries, key=lambda entry: natural_order(entry.label)), strays


def find_sequences(root: Path, selection: str | None = None) -> list[Entry]:
    """`selection` is as for `select`."""
    entries, _ = scan(root)
    if selection is None:
        return entries
    return of_subjects(entries, select(subjects_of(entries), selection))


def select(subjects: list[str], selection: str) -> list[str]:
    """`selection` lists subjects and ranges of them, as in `001..074,080`."""
    chosen: set[str] = set()
    for span in selection.split(","):
        ends = [name.strip() for name in span.split("..", 1)]
        for name in ends:
            if name not in subjects:
                raise SetupError(f"The data has no subject {name!r}.")
        positions = sorted(subjects.index(name) for name in ends)
        chosen.update(subjects[positions[0] : positions[-1] + 1])
    return [subject for subject in subjects if subject in chosen]


def _folders(parent: Path) -> list[Path]:
    return sorted(p for p in parent.iterdir() if p.is_dir() and not is_side_file(p.name))


def _locations(subject: Path, strays: list[Path], *, is_walk: bool = False) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    for folder, subfolders, listed in os.walk(subject, onerror=fail, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if not is_side_file(name))
        names = sorted(name for name in listed if not is_side_file(name))
        path = Path(folder)
        found = sort_files(
            names, subfolders, partial(length_of, path), is_subject=path == subject and not is_walk
        )
        yield from (path / name for name in found.wholes)
        if found.frames:
            yield path
        strays += (path / name for name in found.strays)


def _label(subject: Path, location: Path) -> Label:
    """The first level below the subject is the walk, and the second the view."""
    levels = list((location if location.is_dir() else location.parent).relative_to(subject).parts)
    # Unpacking each subject's archive into a folder of its name doubles that level.
    if len(levels) > 2 and levels[0] == subject.name:
        del levels[0]
    if not location.is_dir() and [title_of(location.name)] != levels[-1:]:
        levels.append(title_of(location.name))
    return Label(*map(_text, [subject.name, *levels, "", ""][:3]))


def _text(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
