"""Small uploads that are each past one limit, with the code that refuses them."""

import gzip
import io
import json
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable

import numpy as np
from numpy.lib import format as npy

from benchmarks.forms import as_pages, as_tar, as_video, encode
from gaitid.bench.inputs import as_zip


def _dots(count: int, side: int = 16) -> list[np.typing.NDArray[np.uint8]]:
    """Pillow merges frames that are alike."""
    return [np.full((side, side), 255 * (number % 2), np.uint8) for number in range(count)]


def _array_header(*shape: int) -> bytes:
    buffer = io.BytesIO()
    npy.write_array_header_1_0(buffer, {"descr": "|u1", "fortran_order": False, "shape": shape})
    return buffer.getvalue()


def _tar_header(size: int, kind: bytes = tarfile.REGTYPE) -> bytes:
    member = tarfile.TarInfo("walk")
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT)


def _zeros(megabytes: int) -> bytes:
    """As gzip, whose parts may be joined."""
    return gzip.compress(bytes(2**20)) * megabytes


def _zip_stating(size: int, count: int) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(count):
            archive.writestr(f"{number}.png", encode(_dots(1)[0]))
            archive.filelist[-1].file_size = size
    return buffer.getvalue()


def _png_stating(side: int) -> bytes:
    data = encode(_dots(1)[0])
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def _numbered(data: bytes, count: int) -> dict[str, bytes]:
    return {f"{number}.png": data for number in range(count)}


def _rle(side: int, count: int) -> bytes:
    return json.dumps([{"size": [side, side], "counts": [side**2]}] * count).encode()


def _long_film() -> bytes:
    return as_video(_dots(4001), preset="ultrafast")


OVERSIZED: dict[str, tuple[str, Callable[[], bytes]]] = {
    "zip of 4,001 frames": ("too_many_frames", lambda: as_zip(_numbered(b"?", 4001))),
    "zip of 20,000 files": ("too_many_frames", lambda: as_zip(_numbered(b"", 20_000))),
    "tar.gz of a million files": (
        "too_many_frames",
        lambda: gzip.compress(_tar_header(0) * 1000) * 1000,
    ),
    "array of a million frames": ("too_many_frames", lambda: _array_header(10**6, 64, 44)),
    "GIF of 4,001 frames": ("too_many_frames", lambda: as_pages(_dots(4001), "GIF")),
    "video of 4,001 frames": ("too_many_frames", _long_film),
    "RLE of 4,001 frames": ("too_many_frames", lambda: _rle(64, 4001)),
    "bits of 4 billion frames": ("too_many_frames", lambda: b"GAITBIT1" + b"\xff" * 4),
    "PNG of 5,000²": ("frame_too_large", lambda: _png_stating(5000)),
    "PNG of 100,000²": ("frame_too_large", lambda: _png_stating(100_000)),
    "array of 100,000²": ("frame_too_large", lambda: _array_header(20, 100_000, 100_000)),
    "video 5,000 wide": ("frame_too_large", lambda: as_video(np.zeros((2, 16, 5000), np.uint8))),
    "RLE of 4,097²": ("frame_too_large", lambda: _rle(4097, 20).replace(b"16785409", b"1")),
    "tar.gz of 1,000 PNGs of 4,096²": (
        "too_many_pixels",
        lambda: as_tar(_numbered(_png_stating(4096), 1000)),
    ),
    "RLE of 1,000 × 4,096²": ("too_many_pixels", lambda: _rle(4096, 1000)),
    "zip of 10 GB": ("unpacked_too_large", lambda: _zip_stating(10**8, 100)),
    "zip of a 1 GB picture": ("unpacked_too_large", lambda: _zip_stating(10**9, 1)),
    "tar.gz of a 5 GB file": (
        "unpacked_too_large",
        lambda: gzip.compress(_tar_header(5000 * 2**20)) + _zeros(5000),
    ),
    "tar.gz of 500 files of 10 MB": (
        "unpacked_too_large",
        lambda: (gzip.compress(_tar_header(10 * 2**20)) + _zeros(10)) * 500,
    ),
    "tar.gz with a name of 2 GB": (
        "corrupt_file",
        lambda: gzip.compress(_tar_header(2**31, tarfile.GNUTYPE_LONGNAME)) + _zeros(2048),
    ),
    "gzip of 100 MB of JSON": ("unpacked_too_large", lambda: gzip.compress(b"[") + _zeros(100)),
    "zip of 100 JSON files of 1 MB": (
        "unpacked_too_large",
        lambda: as_zip(_numbered(b"[" * 2**20, 100)),
    ),
    "JSON of 10 million lists": ("unpacked_too_large", lambda: b"[" + b"[]," * 10**7 + b"[]]"),
}
