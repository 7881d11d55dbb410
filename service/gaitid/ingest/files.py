"""The files of one sequence: unpacked, rid of side files, and in the order of their frames."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import PureWindowsPath

from gaitid.errors import TooLarge, Unsupported, Unusable
from gaitid.ingest.limits import MAX_FILES, MAX_UNPACKED_BYTES, check_frame_count
from gaitid.ingest.names import frame_order, restart

ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
ZIP_ENTRY_MAGIC = b"PK\x01\x02"
SIDE_SUFFIXES = (".csv", ".db", ".ini", ".json", ".log", ".md", ".txt", ".xml", ".yaml", ".yml")


@dataclass(frozen=True)
class File:
    name: str
    data: bytes

    @cached_property
    def path(self) -> PureWindowsPath:
        # This class splits at both kinds of slash. Names are never opened.
        return PureWindowsPath(self.name)


def frame_files(files: Sequence[File]) -> list[File]:
    files = _without_side_files(files)
    if any(file.data.startswith(ZIP_MAGIC) for file in files):
        if len(files) > 1:
            raise several_sequences(f"an archive is one of {len(files)} files")
        files = _without_side_files(_unzip(files[0]))
    if not any(file.data for file in files):
        raise Unusable("empty_sequence", "The sequence is empty. Send frames, a zip or an .npy.")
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


def is_side_file(*parts: str) -> bool:
    """Whether a path is what operating systems and tools leave beside the frames."""
    hidden = any(part.startswith(".") or part == "__MACOSX" for part in parts)
    return hidden or (bool(parts) and parts[-1].lower().endswith(SIDE_SUFFIXES))


def several_sequences(evidence: str) -> Unusable:
    return Unusable(
        "several_sequences",
        f"This looks like several walks: {evidence}. Send one a request, its frames numbered "
        "1, 2, 3 and so on in one folder.",
    )


def _without_side_files(files: Sequence[File]) -> list[File]:
    """A folder that wraps them all, or a lone file, may have any name."""
    levels = zip(*(file.path.parts for file in files), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [file for file in files if not is_side_file(*file.path.parts[shared:])]


def _unzip(file: File) -> list[File]:
    if file.data.count(ZIP_ENTRY_MAGIC) > MAX_FILES:
        raise TooLarge("too_many_frames", f"{file.name!r} holds over {MAX_FILES} files.")
    try:
        with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
            members = [m for m in archive.infolist() if not m.filename.endswith(("/", "\\"))]
            _check_members(file.name, members)
            # Reading a stated length keeps a member that lies about its size from unpacking more.
            return [File(m.filename, archive.open(m).read(m.file_size)) for m in members]
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise Unusable(
            "corrupt_file",
            f"{file.name!r} is a damaged or incomplete zip. Pack it again, and send it as binary "
            "(with curl, use -F or --data-binary, not -d).",
        ) from error


def _check_members(name: str, members: list[zipfile.ZipInfo]) -> None:
    if any(member.flag_bits & 1 for member in members):
        raise Unusable("encrypted_archive", f"{name!r} is encrypted. Pack it without a password.")
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise Unsupported(
            "unsupported_format", f"{name!r} uses an unusual compression. Pack it with Deflate."
        )
    if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise TooLarge(
            "unpacked_too_large",
            f"{name!r} unpacks to over {MAX_UNPACKED_BYTES >> 20} MB. Save the frames as PNG.",
        )
