"""Find the sequences in a folder, and their labels from where they lie."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gaitid.datasets.pickles import to_npy
from gaitid.errors import SetupError, Unusable
from gaitid.ingest.files import File, is_side_file
from gaitid.ingest.limits import MIN_FRAMES
from gaitid.ingest.names import EXTENSION, natural_order
from gaitid.ingest.sequence import Walk, read_walk
from gaitid_model.arrays import FPS
from gaitid_model.labels import Label, of_subjects, subjects_of

WHOLE_SEQUENCE_SUFFIXES = (".npy", ".pkl", ".zip")
ANIMATED_SUFFIXES = (".gif", ".tif", ".tiff", ".webp")
PICTURE_SUFFIXES = {
    "",
    ".bmp",
    ".jpeg",
    ".jpg",
    ".pbm",
    ".pgm",
    ".png",
    ".pnm",
    ".ppm",
    *ANIMATED_SUFFIXES,
}
OU_MVLP_FOLDER = re.compile(r"Silhouette_(?P<view>\d+)-(?P<walk>\d+)", re.IGNORECASE)


class Entry(NamedTuple):
    """A sequence: one `.npy`, `.pkl` or `.zip`, or the pictures in one folder."""

    label: Label
    location: Path

    def read(self) -> Walk:
        return read_sequence(self.location)


def read_sequence(location: Path, fps: float = FPS) -> Walk:
    files = [File(os.path.split(path)[1], Path(path).read_bytes()) for path in paths_of(location)]
    if not files:
        raise Unusable("empty_sequence", f"{location} holds no frames. Name one walk's own folder.")
    return read_walk([to_npy(f) if f.name.lower().endswith(".pkl") else f for f in files], fps)


def paths_of(location: Path) -> list[str]:
    """A data set may have 20 million of these, which is too many to make `Path`s of."""
    if not location.is_dir():
        return [str(location)]
    with os.scandir(location) as listing:
        return sorted(item.path for item in listing if not item.is_dir() and _is_frame(item.name))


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
            "as a folder of pictures, an .npy, a .pkl or a .zip."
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
        wholes = [name for name in names if name.lower().endswith(WHOLE_SEQUENCE_SUFFIXES)]
        yield from (Path(folder, name) for name in wholes)
        frames = list(filter(_is_frame, names))
        # A few pictures beside the walks are a portrait or a preview, not a walk that is too short.
        beside = subfolders or wholes or (Path(folder) == subject and not is_walk)
        animated = any(name.lower().endswith(ANIMATED_SUFFIXES) for name in frames)
        if beside and len(frames) < MIN_FRAMES and not animated:
            frames = []
        if frames:
            yield Path(folder)
        strays += (Path(folder, name) for name in sorted({*names} - {*wholes, *frames}))


def _is_frame(name: str) -> bool:
    suffix = EXTENSION.search(name)
    return (suffix[0].lower() if suffix else "") in PICTURE_SUFFIXES and not is_side_file(name)


def _label(subject: Path, location: Path) -> Label:
    """The first level below the subject is the walk, and the second the view."""
    levels = list((location if location.is_dir() else location.parent).relative_to(subject).parts)
    # Unpacking each subject's archive into a folder of its name doubles that level.
    if len(levels) > 2 and levels[0] == subject.name:
        del levels[0]
    if not location.is_dir() and [location.stem] != levels[-1:]:
        levels.append(location.stem)
    return Label(*map(_text, [subject.name, *levels, "", ""][:3]))


def _text(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
