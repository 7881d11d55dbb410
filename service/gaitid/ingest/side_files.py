"""Tell a walk's files from the notes, labels and previews that lie beside them."""

from collections import defaultdict
from collections.abc import Sequence

from gaitid.errors import Problem, TooLarge
from gaitid.ingest.files import File
from gaitid.ingest.formats import open_file
from gaitid.ingest.kinds import Kind
from gaitid.ingest.limits import MIN_FRAMES
from gaitid.ingest.names import PICTURE_SUFFIXES, is_numbered, is_side_file, shared_parts, suffix_of


def without_side_files(files: Sequence[File]) -> list[File]:
    """A folder that wraps them all, or a lone file, may have any name."""
    shared = len(shared_parts(file.parts for file in files))
    files = [file for file in files if not is_side_file(*file.parts[shared:])]
    if len(files) < 2:
        return files
    # JSON beside a walk describes it, even if it holds the masks once more.
    plain = [file for file in files if suffix_of(file.parts[-1]) != ".json"]
    for candidates in (plain, files):
        if found := _walks(candidates):
            return found
    # There is no walk here. Keep what explains that best.
    pickles = [file for file in files if file.kind is Kind.PICKLE]
    known = [file for file in plain if file.kind is not Kind.UNKNOWN or _is_picture(file)]
    return pickles[:1] or known or files[:1]


def frames_in(file: File, companions: int = 1) -> int:
    """0 if it cannot be read. An archive is taken for a walk."""
    try:
        return open_file(file, companions).frames
    except TooLarge:
        raise
    except Problem as problem:
        return MIN_FRAMES if problem.code == "several_sequences" else 0


def _walks(files: list[File]) -> list[File]:
    """Each series of frames, and each file that is a walk by itself."""
    of_suffix = defaultdict(list)
    for file in files:
        of_suffix[suffix_of(file.parts[-1])].append(file)
    series = {file for group in of_suffix.values() for file in _series(group)}

    def belongs(file: File) -> bool:
        # What is named like a frame stays, whatever it holds, so that damage is noticed.
        if file in series or (series and _is_picture(file) and is_numbered(file.parts[-1])):
            return True
        return frames_in(file, len(files) - len(series)) > 1

    return list(filter(belongs, files))


def _series(group: list[File]) -> list[File]:
    """Without a `background.png` or `boxes.npy` among numbered frames."""
    numbered = [file for file in group if is_numbered(file.parts[-1])]
    group = numbered if 2 * len(numbered) > len(group) else group
    if len(group) < MIN_FRAMES:
        return []
    some = group[:: len(group) // 3]
    return group if any(_is_picture(f) or frames_in(f, len(group)) == 1 for f in some) else []


def _is_picture(file: File) -> bool:
    return suffix_of(file.parts[-1]) in PICTURE_SUFFIXES
