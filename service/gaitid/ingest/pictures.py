"""Decode picture and array files into masks."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageSequence, UnidentifiedImageError

from gaitid.errors import Problem, TooLarge, Unsupported, Unusable
from gaitid.ingest import limits
from gaitid.ingest.files import File, several_sequences
from gaitid_model.arrays import Mask

NPY_MAGIC = b"\x93NUMPY"
FORMATS = ("PNG", "JPEG", "BMP", "PPM", "WEBP", "TIFF", "GIF")
GREY_MODES = {"1", "L", "I", "I;16", "I;16B", "F"}

# Uploads are already decoded side by side, and OpenCV needs memory for each thread of its own.
cv2.setNumThreads(1)

Pixels = NDArray[Any]
"""`[height, width]` or `[height, width, channels]`, of any numeric type."""


def masks(files: Sequence[File]) -> Iterator[Mask]:
    """Decode one frame at a time: a minute of 1080p is 3 GB."""
    frames = pixels = 0
    for file in files:
        for number, picture in enumerate(_decode(file)):
            if number and len(files) > 1:
                raise several_sequences(f"{file.name!r} holds several frames and is not alone")
            frames, pixels = frames + 1, pixels + picture.shape[0] * picture.shape[1]
            limits.check_frame_count(frames)
            limits.check_pixel_count(pixels)
            yield _to_mask(file.name, picture)


def _decode(file: File) -> Iterator[Pixels]:
    try:
        yield from _array(file) if file.data.startswith(NPY_MAGIC) else _image(file)
    except Problem:
        raise
    except UnidentifiedImageError as error:
        raise Unsupported(
            "unsupported_format",
            f"{file.name!r} is not a readable picture or .npy array. Send frames, a zip of frames, "
            "or an .npy (with curl, -F sequence=@FILE for each). Videos and pickles are not read.",
        ) from error
    except Image.DecompressionBombError as error:
        raise TooLarge("frame_too_large", f"{file.name!r} has too many pixels.") from error
    except Exception as error:  # Decoders raise a dozen types for a damaged file.
        raise Unusable(
            "corrupt_file", f"{file.name!r} cannot be decoded ({error}). Save it again."
        ) from error


def _image(file: File) -> Iterator[Pixels]:
    with Image.open(io.BytesIO(file.data), formats=FORMATS) as image:
        for page in ImageSequence.Iterator(image):
            limits.check_picture_size(file.name, page.height, page.width)
            yield np.asarray(page if page.mode in GREY_MODES else page.convert("RGBA"))


def _array(file: File) -> Iterator[Pixels]:
    array = np.load(io.BytesIO(file.data), allow_pickle=False)
    shape = array.shape
    if array.ndim == 2:
        array = array[None]
    elif array.ndim == 4 and shape[1] in (1, 3, 4):
        array = np.moveaxis(array, 1, 3)
    is_stack = array.ndim == 3 or (array.ndim == 4 and array.shape[3] in (1, 3, 4))
    if not (is_stack and array.size and array.dtype.kind in "buif") or _has_frames_last(array):
        raise Unusable(
            "bad_array",
            f"{file.name!r} holds {array.dtype} of shape {shape}. "
            "Send numbers of shape [frames, height, width], in that order.",
        )
    limits.check_frame_count(len(array))
    limits.check_picture_size(file.name, *array.shape[1:3])
    yield from array


def _has_frames_last(array: NDArray[Any]) -> bool:
    """Whether the axes are `[height, width, frames]`, as MATLAB has them.

    Then each row of the body lasts for most of the last axis, and the body's area, which
    hardly changes in time, varies less along that axis than along the first.
    """
    sample = array[tuple(slice(None, None, 1 + length // 100) for length in array.shape)]
    bright = (sample > sample.max() / 2).reshape(*sample.shape[:3], -1).any(axis=3)
    areas = (bright != bright[0, 0, 0]).sum(axis=1)
    areas = areas[areas.any(axis=1)][:, areas.any(axis=0)]
    if min(areas.shape) < 4:
        return False
    along_first, along_last = (sums.std() / sums.mean() for sums in (areas.sum(1), areas.sum(0)))
    return bool(np.median((areas > 0).mean(axis=1)) > 0.7 and along_last < 0.8 * along_first)


def _to_mask(name: str, picture: Pixels) -> Mask:
    grey = _to_grey(name, picture)
    if _is_photograph(grey):
        raise Unusable(
            "not_a_mask", f"{name!r} is not a silhouette. Segment the person and send the masks."
        )
    # Strictly above 127, which is how OpenCV's background subtractors mark a shadow.
    mask = (grey > 127).view(np.uint8)
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    dark_on_light = 2 * np.count_nonzero(border) > len(border)
    return mask ^ np.uint8(1) if dark_on_light else mask


def _to_grey(name: str, picture: Pixels) -> NDArray[np.uint8]:
    """One channel from 0 to 255, whatever range the picture uses."""
    if picture.dtype.kind == "f" and not np.isfinite(picture).all():
        raise Unusable("bad_array", f"{name!r} holds NaN or infinity. Replace them with 0.")
    if picture.ndim == 3:
        channels = np.moveaxis(picture, 2, 0)
        cut_out = len(channels) == 4 and 2 * float(channels[3].min()) < float(channels[3].max())
        picture = channels[3] if cut_out else np.ascontiguousarray(channels[:3]).max(axis=0)
    peak = picture.max()
    if picture.dtype == np.uint8 and peak > 1:
        return picture
    # Resizing a 0–1 or 0–255 matte overshoots its range a little.
    white = 1 if peak < 2 else 255 if peak < 512 else 65535
    scaled = picture.astype(np.float32).clip(0, white)
    return np.asarray(cv2.convertScaleAbs(scaled, alpha=255 / white), np.uint8)


def _is_photograph(grey: NDArray[np.uint8]) -> bool:
    """A mask has mid-tones only along its outline, or a few flat ones for labels and shadows."""
    sample = grey[::4, ::4]
    lit = sample[sample > 40]
    mid_tones, dim = lit[lit < 215], np.count_nonzero(lit < 120)
    # A person cut out of a photograph leaves the background black, but has dim clothes.
    suspect = len(mid_tones) > 0.35 * sample.size or dim > max(30, 0.3 * len(lit))
    return bool(suspect) and len(np.unique(mid_tones)) > 8
