"""NumPy's `.npy`, read a frame at a time: a minute of 1080p is 3 GB."""

import io
import math
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from gaitid.errors import Unusable
from gaitid.ingest import limits
from gaitid.ingest.files import File, damaged, several_sequences
from gaitid.ingest.formats.contents import Contents, Pixels

CHANNELS = (1, 3, 4)
MAX_HEADER_BYTES = 10_000
# A list of key points is narrower than any frame.
MIN_SIDE = 9


def read(file: File, stream: IO[bytes]) -> Contents:
    shape, fortran, dtype = _header(file, stream)
    if dtype.hasobject:
        raise Unusable(
            "corrupt_file",
            f"{file.name!r} holds pickled objects, which are not read. Save frames of one size "
            "with numpy.stack, and others with numpy.savez(FILE, *frames).",
        )
    misfit = Unusable(
        "bad_array",
        f"{file.name!r} holds {dtype} of shape {shape}. "
        "Give numbers of shape [frames, height, width], in that order.",
    )
    stack = _as_stack(shape)
    if not stack or dtype.kind not in "buif":
        raise misfit
    frames, *picture = stack
    channel_first = len(picture) == 3 and picture[0] in CHANNELS
    height, width = picture[channel_first:][:2]
    if min(height, width) < MIN_SIDE and frames > 1:
        raise misfit
    limits.check_frame_count(frames)
    limits.check_picture_size(file.name, height, width)
    if file.size < (size := math.prod(shape) * dtype.itemsize):
        raise damaged(file, f"{file.size} of {size} bytes are there")
    limits.check_unpacked_size(file.name, size // (1 if fortran else frames), limits.MAX_HELD_BYTES)

    def stored() -> Iterator[Pixels]:
        if fortran:
            yield from np.frombuffer(stream.read(size), dtype).reshape(stack, order="F")
        else:
            for _ in range(frames):
                yield np.frombuffer(stream.read(size // frames), dtype).reshape(picture)

    def pictures() -> Iterator[Pixels]:
        sample, step = [], np.s_[:: 1 + height // 100, :: 1 + width // 100]
        for number, values in enumerate(stored()):
            values = np.moveaxis(values, 0, 2) if channel_first else values
            if number % (1 + frames // 100) == 0:
                sample.append(values[step].copy())
            yield values
        if stream.read(npy.MAGIC_LEN).startswith(npy.MAGIC_PREFIX):
            raise several_sequences(f"{file.name!r} holds one array after another")
        if _has_frames_last(np.array(sample)):
            raise misfit

    return Contents(frames, frames * height * width, pictures())


def _header(file: File, stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    if npy.read_magic(stream) == (1, 0):
        return npy.read_array_header_1_0(stream)
    # NumPy checks the length of a later version's header only once it has read it.
    length = stream.read(4)
    if (size := int.from_bytes(length, "little")) > MAX_HEADER_BYTES:
        raise damaged(file, "its header is too long")
    return npy.read_array_header_2_0(io.BytesIO(length + stream.read(size)))


def _as_stack(shape: tuple[int, ...]) -> tuple[int, ...] | None:
    """The shape with one axis for the frames in front, if it is that of pictures."""
    if min(shape, default=0) < 1:
        return None
    # A batch of one sequence, as a network takes it.
    while len(shape) > 3 and shape[0] == 1:
        shape = shape[1:]
    if len(shape) == 2 or (len(shape) == 3 and shape[2] in CHANNELS):
        return (1, *shape)
    has_channels = len(shape) == 4 and (shape[1] in CHANNELS or shape[3] in CHANNELS)
    return shape if len(shape) == 3 or has_channels else None


def _has_frames_last(sample: NDArray[Any]) -> bool:
    """Whether the axes are `[height, width, frames]`, as MATLAB has them.

    Then each row of the body lasts for most of the last axis, and the body's area, which
    hardly changes in time, varies less along that axis than along the first.
    """
    bright = (sample > sample.max() / 2).reshape(*sample.shape[:3], -1).any(axis=3)
    areas = (bright != bright[0, 0, 0]).sum(axis=1)
    areas = areas[areas.any(axis=1)][:, areas.any(axis=0)]
    if min(areas.shape) < 4:
        return False
    along_first, along_last = (sums.std() / sums.mean() for sums in (areas.sum(1), areas.sum(0)))
    return bool(np.median((areas > 0).mean(axis=1)) > 0.7 and along_last < 0.8 * along_first)
