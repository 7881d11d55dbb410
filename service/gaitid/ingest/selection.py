"""The files of one sequence: unpacked, rid of side files, and in the order of their frames."""

from collections.abc import Sequence
from itertools import takewhile

from gaitid.ingest.archives import unpack
from gaitid.ingest.files import File, empty_sequence, several_sequences
from gaitid.ingest.formats import unreadable
from gaitid.ingest.formats.arrays import is_annotation
from gaitid.ingest.kinds import ARCHIVES, Kind
from gaitid.ingest.limits import MIN_FRAMES, check_frame_count
from gaitid.ingest.names import (
    PICTURE_SUFFIXES,
    STILL_SUFFIXES,
    frame_order,
    is_side_file,
    restart,
    suffix_of,
)

# An `.npz` is an archive itself, and people zip it.
MAX_NESTING = 2
NO_FRAMES = (Kind.JSON, Kind.PICKLE, Kind.UNKNOWN)


def frame_files(files: Sequence[File]) -> list[File]:
    files = _without_side_files(files)
    for _ in range(MAX_NESTING):
        if len(files) == 1 and files[0].kind in ARCHIVES:
            files = _without_side_files(unpack(files[0]))
    if not files or (len(files) == 1 and not files[0].size):
        raise empty_sequence()
    check_frame_count(len(files))
    folders = sorted({file.path.parent.as_posix() for file in files})
    if len(folders) > 1:
        raise several_sequences(f"there are frames in {folders[0]!r} and in {folders[1]!r}")
    # Clients that give every part the same name rely on the order of the parts.
    if 1 < len({file.name for file in files}) < len(files):
        raise several_sequences("some frames have the same file name")
    files = [files[position] for position in frame_order([file.path.name for file in files])]
    if pair := restart([file.path.name for file in files]):
        raise several_sequences(f"the numbers start again, as in {pair[0]!r} and {pair[1]!r}")
    return files


def _without_side_files(files: Sequence[File]) -> list[File]:
    """A folder that wraps them all, or a lone file, may have any name."""
    levels = zip(*(file.path.parts for file in files), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    files = [file for file in files if not is_side_file(*file.path.parts[shared:])]
    if len(files) < 2:
        return files
    # What is named like a frame stays, whatever it holds: a damaged frame must not go unnoticed.
    named = [(file, suffix_of(file.path.name)) for file in files]
    wanted = {s for file, s in named if s in PICTURE_SUFFIXES or file.kind not in NO_FRAMES}
    if not (wanted := wanted or {s for file, s in named if file.kind is Kind.JSON}):
        culprit = next((file for file in files if file.kind is Kind.PICKLE), files[0])
        raise unreadable(culprit, culprit.kind)
    files = [file for file, suffix in named if suffix in wanted]
    if len(files) < MIN_FRAMES:
        return [file for file in files if not is_annotation(file)] or files[:1]
    return _without_previews(files)


def _without_previews(files: list[File]) -> list[File]:
    """Leave out a `background.png` or `gei.jpg` beside numbered frames."""
    numbered = {file for file in files if any(map(str.isdigit, file.path.stem))}
    if 2 * len(numbered) < len(files):
        return files
    return [f for f in files if f in numbered or suffix_of(f.path.name) not in STILL_SUFFIXES]
