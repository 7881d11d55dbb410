"""A file of an upload, which may still lie packed in an archive."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Self

from gaitid.errors import Problem, Unusable
from gaitid.ingest.kinds import HEAD_BYTES, Kind, kind_of
from gaitid.ingest.limits import MAX_HELD_BYTES, check_unpacked_size
from gaitid.ingest.names import parts_of


@dataclass(frozen=True, eq=False)
class File:
    name: str
    size: int
    open: Callable[[], IO[bytes]]
    offset: int = 0
    """A compressed tar is quick to read only once through, in the order of these."""

    @classmethod
    def of(cls, name: str, data: bytes) -> Self:
        return cls(name, len(data), lambda: io.BytesIO(data))

    @cached_property
    def parts(self) -> tuple[str, ...]:
        """Its folders, and last its own name. Names are never opened."""
        return parts_of(self.name) or ("",)

    @cached_property
    def kind(self) -> Kind:
        with decoding(self):
            return kind_of(self.open().read(HEAD_BYTES))

    def read(self, opened: IO[bytes] | None = None) -> bytes:
        check_unpacked_size(self.name, self.size, MAX_HELD_BYTES)
        with decoding(self):
            # Reading a stated length keeps a file that lies about its size from unpacking more.
            return (opened or self.open()).read(self.size)


class decoding:
    """Decoders raise a dozen types for a damaged file. A generator would cost more, each frame."""

    def __init__(self, file: File) -> None:
        self._file = file

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, Problem):
            raise damaged(self._file, getattr(error, "strerror", None) or str(error)) from error


def damaged(file: File, evidence: str) -> Unusable:
    return Unusable(
        "corrupt_file",
        f"{file.name!r} is damaged or incomplete ({evidence[:200]}). "
        "Save it again, and copy or send it as binary data.",
    )


def empty_sequence() -> Unusable:
    return Unusable("empty_sequence", "The sequence is empty. Give the frames of one walk.")


def several_sequences(evidence: str) -> Unusable:
    return Unusable(
        "several_sequences",
        f"This looks like several walks: {evidence}. Give one at a time, its frames numbered "
        "1, 2, 3 and so on in one folder.",
    )
