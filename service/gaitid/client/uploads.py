"""A walk as the files of a request: as it is, or normalised on this machine."""

import io
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol, cast

from zlib_ng import gzip_ng

from gaitid.client.answers import Quality
from gaitid.client.connection import Parts
from gaitid.client.errors import Refused
from gaitid.datasets.paths import paths_of
from gaitid.errors import Problem, Unusable
from gaitid.ingest.files import File, empty_sequence
from gaitid.ingest.kinds import Kind
from gaitid.ingest.limits import MAX_FPS, MIN_FPS

LARGE_ARRAY_BYTES = 2**20


class Array(Protocol):
    """NumPy's, or anything that NumPy converts, such as a tensor on the CPU or a Pillow image."""

    def __array__(self) -> Any: ...


Source = str | os.PathLike[str] | bytes | bytearray | memoryview | Array
Walk = Source | Sequence[Source]
"""A folder's or a file's path, a file's bytes, an array, or a list with one of these a frame."""


class Upload(NamedTuple):
    parts: Parts
    fps: float | None
    qualities: Sequence[Quality] = ()
    """Of walks that were normalised here. The service sees only the frames that were kept."""


def upload(walks: Mapping[str, Walk], fps: float | None, normalise: bool) -> Upload:
    """`walks` are by their field in the form."""
    files, packed = {}, {}
    # A rate that is out of range is for the service to refuse.
    normalise &= fps is None or MIN_FPS <= fps <= MAX_FPS
    for field, walk in walks.items():
        with _refusing(f"In the field {field!r}: " if len(walks) > 1 else ""):
            files[field] = _files_of(walk)
            if normalise and (found := _packed(files[field], fps)):
                packed[field] = found
    # One `fps` stands for all of a request's walks, so they are all resampled here or none is.
    if len(packed) == len(walks):
        parts = [(field, ("walk.gait", data)) for field, (data, _) in packed.items()]
        return Upload(parts, None, [quality for _, quality in packed.values()])
    return Upload([(field, part) for field in files for part in _parts(files[field])], fps)


def _parts(files: list[File]) -> list[tuple[str, bytes]]:
    [first, *others] = files
    if others or first.kind is not Kind.ARRAY or first.size < LARGE_ARRAY_BYTES:
        return [(file.name, file.open().read()) for file in files]
    # Masks shrink a hundredfold, in less time than sending them would take even on one machine.
    return [(first.name, gzip_ng.compress(first.open().read(), 2, mtime=0))]


@contextmanager
def _refusing(prefix: str) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        problem.detail = prefix + problem.detail
        raise Refused.locally(problem) from None


def _files_of(walk: Walk) -> list[File]:
    if isinstance(walk, str | os.PathLike) and Path(walk).is_dir():
        if not (paths := paths_of(Path(walk))):
            raise Unusable("empty_sequence", f"{walk} holds no frames. Name one walk's own folder.")
        return [_file(path, "") for path in paths]
    if not isinstance(walk, list | tuple):
        return [_file(cast(Source, walk), "walk")]
    if not walk:
        raise empty_sequence()
    return [_file(frame, f"frame-{number}") for number, frame in enumerate(walk, 1)]


def _file(source: Source, name: str) -> File:
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        # A header takes only UTF-8.
        file = File.of(os.fsencode(path.name).decode(errors="replace"), path.read_bytes())
    elif isinstance(source, bytes | bytearray | memoryview):
        file = File.of(name, bytes(source))
    else:
        return File.of(f"{name}.npy", _as_npy(source))
    if file.kind is not Kind.PICKLE:
        return file
    from gaitid.datasets.pickles import to_npy

    return to_npy(file)


def _as_npy(source: Array) -> bytes:
    import numpy as np

    array, buffer = np.asarray(source), io.BytesIO()
    if array.dtype.hasobject:
        kind = type(source).__name__
        raise TypeError(f"A walk is a path, bytes or an array of numbers, and this {kind} is not.")
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _packed(files: list[File], fps: float | None) -> tuple[bytes, Quality] | None:
    """Nothing if the walk must go as it is."""
    from gaitid.ingest.formats import bits
    from gaitid.ingest.sequence import read_walk

    try:
        walk = read_walk(files, fps)
    except Problem as problem:
        # Whether one picture is enough depends on the service's model.
        if "quality" in problem.members and problem.members["quality"].frames_received == 1:
            return None
        raise
    data = bits.write(walk.frames)
    # The service reads the bits like any walk, and would scale a few odd ones a second time.
    try:
        again = read_walk([File.of("walk.gait", data)])
    except Problem:
        return None
    quality = Quality.model_validate(walk.quality.model_dump(mode="json"))
    return (data, quality) if bits.write(again.frames) == data else None
