"""The usual frame: a PNG that is black but for the person. Only the box around them is decoded.

A PNG stores each byte as its difference from neighbours to the left and above, and undoing that is
most of decoding. Where the differences and those neighbours are zero, so is the picture.
"""

import re
import struct
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from zlib_ng import zlib_ng

from gaitid_model.cutout import Cutout

# Grey or RGB in 8 bits, not interlaced.
HEADER = re.compile(rb"\x89PNG\r\n\x1a\n\0\0\0\rIHDR(.{8})\x08([\0\2])\0\0\0", re.DOTALL)
FIRST_CHUNK = 8
# Others may turn the picture, animate it or make it transparent.
PLAIN_CHUNKS = {b"IHDR", b"IDAT", b"IEND", b"pHYs", b"gAMA", b"sRGB", b"cHRM", b"tIME"}
FILTERS, LOOKING_UP = bytes(range(5)), bytes([2, 3, 4])


class PlainPng(NamedTuple):
    height: int
    width: int
    mode: str
    deflated: bytes

    def pixels(self) -> Cutout | None:
        """Nothing if it is damaged, or if the person runs on to the right of the differences."""
        channels, inflater = len(self.mode), zlib_ng.decompressobj()
        size = self.height * (1 + self.width * channels)
        if len(data := inflater.decompress(self.deflated, size + 1)) != size or not inflater.eof:
            return None
        rows = np.frombuffer(data, np.uint8).reshape(self.height, -1)
        if (filters := data[:: rows.shape[1]]).strip(FILTERS):
            return None
        shape = (self.height, self.width, channels)[: 2 + (channels > 1)]
        used = np.bitwise_or.reduce(rows).tobytes()[1:]
        first, last = len(used) - len(used.lstrip(b"\0")), len(used.rstrip(b"\0"))
        if not last:
            return Cutout(np.zeros((1, 1, *shape[2:]), np.uint8), 0, 0, shape)
        _, top, _, height = cv2.boundingRect(rows[:, 1 + first : 1 + last])
        # With one more column, which shows whether all to its right is black.
        left, right = first // channels, min((last - 1) // channels + 2, self.width)
        # Below, the person goes on for as long as rows refer to the one above.
        bottom = self.height - len(filters[top + height :].lstrip(LOOKING_UP))
        cut = rows[top:bottom, left * channels : 1 + right * channels].copy()
        cut[:, 0] = rows[top:bottom, 0]
        stored = zlib_ng.compress(cut.tobytes(), 0)
        part = Image.frombytes(self.mode, (right - left, bottom - top), stored, "zip", self.mode)
        box = np.frombuffer(part.tobytes(), np.uint8).reshape(bottom - top, -1, *shape[2:])
        runs_on = right < self.width and np.count_nonzero(box[:, -1])
        return None if runs_on else Cutout(box, left, top, shape)


def plain_png(data: bytes) -> PlainPng | None:
    if not (header := HEADER.match(data)):
        return None
    start, pieces, kind = FIRST_CHUNK, [], b""
    while kind != b"IEND":
        end = start + 8 + int.from_bytes(data[start : start + 4])
        kind, checksum = data[start + 4 : start + 8], int.from_bytes(data[end : end + 4])
        if kind not in PLAIN_CHUNKS or zlib_ng.crc32(data[start + 4 : end]) != checksum:
            return None
        pieces += [data[start + 8 : end]] * (kind == b"IDAT")
        start = end + 4
    width, height = struct.unpack(">II", header[1])
    mode = "L" if header[2] == b"\0" else "RGB"
    return PlainPng(height, width, mode, b"".join(pieces)) if width and height else None
