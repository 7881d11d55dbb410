"""Normalised frames at one bit a pixel, for clients that normalise at the edge."""

import struct

import numpy as np

from gaitid.errors import Unsupported
from gaitid.ingest.files import File, damaged
from gaitid.ingest.formats.contents import Contents
from gaitid.ingest.limits import check_frame_count
from gaitid_model.arrays import HEIGHT, WIDTH, Frames
from gaitid_model.sequences import FRAME_BYTES, pack

MAGIC = b"GAITBIT1"
HEADER = struct.Struct("<8sI")


def write(frames: Frames) -> bytes:
    return HEADER.pack(MAGIC, len(frames)) + pack(frames)


def read(file: File, data: bytes) -> Contents:
    magic, count = HEADER.unpack_from(data)
    if magic != MAGIC:
        raise Unsupported(
            "unsupported_format", f"{file.name!r} begins with {magic!r}; only {MAGIC!r} is read."
        )
    check_frame_count(count)
    if len(data) != (size := HEADER.size + count * FRAME_BYTES):
        raise damaged(file, f"{count} frames take {size} bytes, not {len(data)}")
    frames = np.unpackbits(np.frombuffer(data, np.uint8, offset=HEADER.size))
    return Contents(count, frames.size, frames.reshape(count, HEIGHT, WIDTH))
