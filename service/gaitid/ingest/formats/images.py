"""Pictures, and animations or stacks of them."""

import io
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from gaitid.errors import TooLarge
from gaitid.ingest import limits
from gaitid.ingest.files import File, damaged
from gaitid.ingest.formats.contents import Contents, Pixels
from gaitid.ingest.formats.pngs import plain_png
from gaitid_model.cutout import Cutout

FORMATS = ("PNG", "JPEG", "BMP", "PPM", "WEBP", "TIFF", "GIF")
PLAIN_MODES = {"1", "L", "I", "I;16", "I;16B", "F", "RGB"}
GIF_FRAME_MAGIC = b"\x00\x21\xf9\x04"


def read(file: File, data: bytes) -> Contents:
    if not (png := plain_png(data)):
        return _read_any(file, data)

    def picture() -> Iterator[Pixels | Cutout]:
        pixels = png.pixels()
        yield from _read_any(file, data).pictures if pixels is None else [pixels]

    limits.check_picture_size(file.name, png.height, png.width)
    return Contents(1, png.height * png.width, picture())


def _read_any(file: File, data: bytes) -> Contents:
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise TooLarge(
            "frame_too_large", f"{file.name!r} has too many pixels. Scale it down."
        ) from error
    except UnidentifiedImageError as error:
        raise damaged(file, "its header cannot be read") from error
    limits.check_picture_size(file.name, image.height, image.width)
    pixels = image.height * image.width
    frames = _count(file, image, data)
    return Contents(frames, frames * pixels, _pages(file, image, frames))


def _count(file: File, image: Image.Image, data: bytes) -> int:
    """GIF and TIFF state no count, and going through a million frames would take a while."""
    if image.format == "GIF":
        limits.check_frame_count(data.count(GIF_FRAME_MAGIC))
        if not data.rstrip(b"\0\r\n").endswith(b";"):
            raise damaged(file, "its end is missing")
    elif image.format == "TIFF":
        with suppress(EOFError):
            while True:
                image.seek(image.tell() + 1)
                limits.check_frame_count(image.tell() + 1)
        return image.tell() + 1
    return int(getattr(image, "n_frames", 1))


def _pages(file: File, image: Image.Image, count: int) -> Iterator[Pixels]:
    for number in range(count):
        image.seek(number)
        limits.check_picture_size(file.name, image.height, image.width)
        page = ImageOps.exif_transpose(image) if "exif" in image.info else image
        yield _pixels(page)


def _pixels(page: Image.Image) -> Pixels:
    if page.has_transparency_data:
        return np.asarray(page.convert("RGBA"))
    if page.mode == "P":
        colours = np.reshape(page.getpalette() or [], (-1, 3))
        page = page.convert("L" if (colours == colours[:, :1]).all() else "RGB")
    return np.asarray(page if page.mode in PLAIN_MODES else page.convert("RGB"))
