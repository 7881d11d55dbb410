"""The files of one sequence: unpacked, rid of side files, and in the order of their frames."""

from collections.abc import Sequence

from gaitid.ingest.archives import unpack
from gaitid.ingest.files import File, empty_sequence, several_sequences
from gaitid.ingest.kinds import ARCHIVES
from gaitid.ingest.limits import check_frame_count
from gaitid.ingest.names import frame_order, restart, stem_of
from gaitid.ingest.side_files import without_side_files

# An `.npz` is an archive itself, and people zip it.
MAX_NESTING = 2


def frame_files(files: Sequence[File]) -> list[File]:
    files = without_side_files(files)
    for _ in range(MAX_NESTING):
        if len(files) == 1 and files[0].kind in ARCHIVES:
            files = without_side_files(unpack(files[0]))
    if not files or (len(files) == 1 and not files[0].size):
        raise empty_sequence()
    check_frame_count(len(files))
    folders = sorted({"/".join(file.parts[:-1]) or "." for file in files})
    if len(folders) > 1:
        raise several_sequences(f"there are frames in {folders[0]!r} and in {folders[1]!r}")
    files = [files[position] for position in frame_order([file.parts[-1] for file in files])]
    names = [file.parts[-1] for file in files]
    # Clients that give every part the same name rely on the order of the parts.
    if len(set(names)) > 1 and len(set(map(stem_of, names))) < len(names):
        raise several_sequences("some frames have the same file name, or differ only in its suffix")
    if pair := restart(names):
        raise several_sequences(f"the numbers repeat, as in {pair[0]!r} and {pair[1]!r}")
    return files
