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

from gaitid.ingest.formats.contents import Pixels

# Grey or RGB in 8 bits, not interlaced.
HEADER = re.compile(rb"\x89PNG\r\n\x1a\n\0\0\0\rIHDR(.{8})\x08([\0\2])\0\0\0", re.DOTALL)
FIRST_CHUNK = 8
# Others may turn the picture, animate it or make it transparent.
PLAIN_CHUNKS = {b"IHDR", b"IDAT", b"IEND", b"pHYs", b"gAMA", b"sRGB", b"cHRM", b"tIME"}
# The first two filters look only to the left.
UP, FILTERS = 2, 5


class PlainPng(NamedTuple):
    height: int
    width: int
    mode: str
    deflated: bytes

    def pixels(self) -> Pixels | None:
        """Nothing if it is damaged, or if the person runs on to the right of the differences."""
        channels, inflater = len(self.mode), zlib_ng.decompressobj()
        size = self.height * (1 + self.width * channels)
        if len(data := inflater.decompress(self.deflated, size + 1)) != size or not inflater.eof:
            return None
        rows = np.frombuffer(data, np.uint8).reshape(self.height, -1)
        if (filters := rows[:, 0]).max() >= FILTERS:
            return None
        picture = np.zeros((self.height, self.width, *[channels] * (channels > 1)), np.uint8)
        x, top, w, h = cv2.boundingRect(rows[:, 1:])
        if not w:
            return picture
        # With one more column, which shows whether all to its right is black.
        left, right = x // channels, min((x + w - 1) // channels + 2, self.width)
        # Below, the person goes on for as long as rows refer to the one above.
        bottom = top + h + int(np.append(filters[top + h :] < UP, True).argmax())
        cut = rows[top:bottom, left * channels : 1 + right * channels].copy()
        cut[:, 0] = rows[top:bottom, 0]
        stored = zlib_ng.compress(cut.tobytes(), 0)
        part = Image.frombytes(self.mode, (right - left, bottom - top), stored, "zip", self.mode)
        box = picture[top:bottom, left:right]
        box[...] = np.frombuffer(part.tobytes(), np.uint8).reshape(box.shape)
        return None if right < self.width and box[:, -1].any() else picture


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
