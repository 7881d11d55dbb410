"""Frames and vectors as the bytes that the database holds. Stored galleries depend on these."""

import hashlib
from collections.abc import Sequence

import cv2
import numpy as np
from zlib_ng import zlib_ng

from gaitid_model.arrays import HEIGHT, WIDTH, Floats, Frames
from gaitid_model.gei import is_gei


def pack_frames(frames: Frames) -> bytes:
    """One bit a pixel, a column at a time, which compresses better than rows."""
    return zlib_ng.compress(np.packbits(frames.swapaxes(1, 2)).tobytes())


def unpack_frames(data: bytes) -> Frames:
    bits = np.unpackbits(np.frombuffer(zlib_ng.decompress(data), np.uint8))
    return bits.reshape(-1, WIDTH, HEIGHT).swapaxes(1, 2)


def digest_of(packed_frames: bytes) -> bytes:
    """Equal for equal frames, whichever zlib packed them."""
    return hashlib.sha256(zlib_ng.decompress(packed_frames)).digest()


def holds_gei(packed_frames: bytes) -> bool:
    return is_gei(unpack_frames(packed_frames))


def pack_vector(vector: Floats) -> bytes:
    return vector.astype("<f2").tobytes()


def unpack_vectors(rows: Sequence[bytes]) -> Floats:
    """`[rows, numbers]`."""
    halves = np.frombuffer(b"".join(rows), "<f2").reshape(len(rows), -1)
    # NumPy converts one number at a time, which takes twenty times as long.
    return np.asarray(cv2.multiply(halves, np.ones((1, 1)), dtype=cv2.CV_32F), np.float32)
