import io
import struct
import tracemalloc
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from gaitid.errors import Problem
from gaitid.ingest.files import File, decoding
from gaitid.ingest.formats import open_file
from gaitid.ingest.formats.pngs import plain_png
from gaitid.ingest.masks import mask_of, to_mask
from gaitid_model.cutout import Cutout
from tests import walks


def as_png(rows, width, channels, deflate=zlib.compress):
    """From filtered rows, split over two chunks."""
    header = struct.pack(">IIBBBBB", width, len(rows), 8, 2 * (channels == 3), 0, 0, 0)
    data = deflate(rows.tobytes())
    chunks = [b"IHDR" + header, b"IDAT" + data[:5], b"IDAT" + data[5:], b"IEND"]
    framed = ((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def decode(data):
    with decoding(file := File.of("frame.png", data)):
        [picture] = open_file(file).pictures
    return picture.whole() if isinstance(picture, Cutout) else picture


@pytest.mark.parametrize("channels", [1, 3])
def test_any_differences_under_any_filters_give_pillows_picture(channels):
    random, cut = np.random.default_rng(0), 0
    for _ in range(3000):
        height, width = random.integers(1, 9, 2)
        rows = random.choice(np.uint8([1, 128, 255]), (height, 1 + width * channels))
        rows *= random.random(rows.shape) < random.choice([0, 0.03, 0.1, 1])
        rows[:, 0] = random.choice(5, height, p=[0.6, 0.1, 0.1, 0.1, 0.1])
        data = as_png(rows, width, channels)
        cut += plain_png(data).pixels() is not None
        np.testing.assert_array_equal(decode(data), np.asarray(Image.open(io.BytesIO(data))))
    assert 1000 < cut < 3000


def test_masks_as_pillow_and_opencv_write_them_take_the_short_way():
    for mask in (walks.raw()[5], np.dstack([walks.raw()[5]] * 3)):
        Image.fromarray(mask).save(buffer := io.BytesIO(), "PNG", dpi=(96, 96))
        for data in (buffer.getvalue(), cv2.imencode(".png", mask)[1].tobytes()):
            np.testing.assert_array_equal(plain_png(data).pixels().whole(), mask)


def test_a_box_gives_the_mask_that_its_whole_picture_would():
    random, kept = np.random.default_rng(0), 0
    for _ in range(2000):
        values = random.choice(np.uint8([0, 1, 127, 128, 255]), random.integers(1, 4))
        box = random.choice(values, random.integers(1, 13, 2))
        top, left = (int(random.integers(13 - side)) for side in box.shape)
        picture = Cutout(box, left, top, (12, 12))
        found, expected = mask_of(picture), to_mask(picture.whole())
        np.testing.assert_array_equal(found and found.whole(), expected)
        kept += bool(found) and found.box.shape != found.shape
    assert kept > 200


def test_blank_pictures_are_not_held_at_their_full_size():
    blank = cv2.imencode(".png", np.zeros((2000, 2000), np.uint8))[1].tobytes()
    tracemalloc.start()
    with pytest.raises(Problem, match="blank"):
        walks.read({f"{number}.png": blank for number in range(20)})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * 2000**2


def test_damage_outside_the_persons_box_is_noticed():
    rows = np.zeros((20, 21), np.uint8)
    rows[3, 3] = 255
    bad_filter = rows.copy()
    bad_filter[18, 0] = 9
    for data in (
        as_png(bad_filter, 20, 1),
        as_png(rows, 20, 1, lambda data: zlib.compress(data)[:-12]),
        as_png(rows, 20, 1, lambda data: zlib.compress(data)[:-1] + b"?"),
    ):
        with pytest.raises(Problem, match="damaged"):
            decode(data)
