"""Find the sequences in a folder, and their labels from where they lie."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gaitid.datasets.pickles import to_npy
from gaitid.errors import SetupError, Unusable
from gaitid.ingest.files import File
from gaitid.ingest.kinds import Kind
from gaitid.ingest.limits import MIN_FRAMES
from gaitid.ingest.names import (
    ANIMATED_SUFFIXES,
    PICTURE_SUFFIXES,
    is_side_file,
    natural_order,
    suffix_of,
)
from gaitid.ingest.sequence import Walk, read_walk
from gaitid_model.labels import Label, of_subjects, subjects_of

WHOLE_SEQUENCE_SUFFIXES = {".npy", ".pkl", ".zip"}
# These often lie beside the frames as their source or a preview, and then do not count.
OTHER_SEQUENCE_SUFFIXES = {
    ".avi",
    ".gait",
    ".gz",
    ".json",
    ".mkv",
    ".mov",
    ".mp4",
    ".npz",
    ".tar",
    ".tgz",
    ".webm",
}
OU_MVLP_FOLDER = re.compile(r"Silhouette_(?P<view>\d+)-(?P<walk>\d+)", re.IGNORECASE)


class Entry(NamedTuple):
    """A sequence: one file, or the pictures in one folder."""

    label: Label
    location: Path

    def read(self) -> Walk:
        return read_sequence(self.location)


def read_sequence(location: Path, fps: float | None = None) -> Walk:
    paths = paths_of(location)
    files = [File.of(os.path.split(path)[1], Path(path).read_bytes()) for path in paths]
    if not files:
        raise Unusable("empty_sequence", f"{location} holds no frames. Name one walk's own folder.")
    return read_walk([to_npy(f) if _is_pickle(f) else f for f in files], fps)


def paths_of(location: Path) -> list[str]:
    """A data set may have 20 million of these, which is too many to make `Path`s of."""
    if not location.is_dir():
        return [str(location)]
    with os.scandir(location) as listing:
        files = [item for item in listing if not item.is_dir() and not is_side_file(item.name)]
    return sorted(item.path for item in [f for f in files if _is_frame(f.name)] or files)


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
            "as a folder of pictures or as one file, such as an .npy, a .pkl, a .zip or an .mp4."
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
        frames = list(filter(_is_frame, names))
        wholes = [name for name in names if suffix_of(name) in WHOLE_SEQUENCE_SUFFIXES]
        if len(frames) < MIN_FRAMES:
            wholes += _other_sequences(Path(folder), names, [*wholes, *subfolders])
        yield from (Path(folder, name) for name in wholes)
        # A few pictures beside the walks are a portrait or a preview, not a walk that is too short.
        beside = subfolders or wholes or (Path(folder) == subject and not is_walk)
        animated = any(suffix_of(name) in ANIMATED_SUFFIXES for name in frames)
        if beside and len(frames) < MIN_FRAMES and not animated:
            frames = []
        if frames:
            yield Path(folder)
        strays += (Path(folder, name) for name in sorted({*names} - {*wholes, *frames}))


def _other_sequences(folder: Path, names: list[str], found: list[str]) -> list[str]:
    """One file of each stem that `found` lacks."""
    taken, others = set(map(_stem, found)), []
    for name in names:
        suffix = suffix_of(name)
        wanted = suffix in OTHER_SEQUENCE_SUFFIXES and _stem(name) not in taken
        if wanted and (suffix != ".json" or b"counts" in (folder / name).read_bytes()):
            taken.add(_stem(name))
            others.append(name)
    return others


def _is_frame(name: str) -> bool:
    suffix = suffix_of(name)
    return not suffix or suffix in PICTURE_SUFFIXES


def _is_pickle(file: File) -> bool:
    return suffix_of(file.name) == ".pkl" or file.kind is Kind.PICKLE


def _stem(name: str) -> str:
    return re.sub(r"(\.tar)?\.[a-z]\w*$", "", name, flags=re.IGNORECASE)


def _label(subject: Path, location: Path) -> Label:
    """The first level below the subject is the walk, and the second the view."""
    levels = list((location if location.is_dir() else location.parent).relative_to(subject).parts)
    # Unpacking each subject's archive into a folder of its name doubles that level.
    if len(levels) > 2 and levels[0] == subject.name:
        del levels[0]
    if not location.is_dir() and [_stem(location.name)] != levels[-1:]:
        levels.append(_stem(location.name))
    return Label(*map(_text, [subject.name, *levels, "", ""][:3]))


def _text(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
