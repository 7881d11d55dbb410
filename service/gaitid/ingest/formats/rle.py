"""COCO's run-length encoding, in the JSON that segmenters and annotation tools write."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from typing import IO, Annotated, Any

import cv2
import numpy as np
from pydantic import BaseModel, Field, PositiveInt, ValidationError

from gaitid.errors import TooLarge, Unusable
from gaitid.ingest import limits
from gaitid.ingest.files import File
from gaitid.ingest.formats.contents import Contents, Pixels, Timing
from gaitid.ingest.names import frame_order, is_numbered, missing_numbers
from gaitid_model.arrays import Integers

MAX_COUNTS = 2_000_000
FRAME_KEYS = ("image_id", "frame", "frame_id", "frame_idx", "frame_index")
Count = Annotated[int, Field(ge=0, le=limits.MAX_SIDE**2)]


class Rle(BaseModel):
    size: tuple[PositiveInt, PositiveInt]
    counts: (
        Annotated[str, Field(pattern=r"^([P-o]{0,5}[0-O])+$", max_length=MAX_COUNTS)]
        | Annotated[list[Count], Field(fail_fast=True, max_length=MAX_COUNTS)]
    )


BLANK = Rle(size=(1, 1), counts=[1])


def read(file: File, stream: IO[bytes], companions: int) -> Contents:
    document = _parse(file, stream, companions)
    fps = _rate(document.pop("fps", None)) if isinstance(document, dict) else None
    entries, names = _entries(file, document)
    limits.check_frame_count(len(entries))
    if names:
        entries = [entries[position] for position in frame_order(names)]
    masks = [_validate(file, number, entry) for number, entry in enumerate(entries, 1)]
    for mask in masks:
        limits.check_picture_size(file.name, *mask.size)
    pixels = sum(mask.size[0] * mask.size[1] for mask in masks)
    return Contents(len(masks), pixels, _pictures(file, masks), Timing(fps, missing_numbers(names)))


def _parse(file: File, stream: IO[bytes], companions: int) -> Any:
    too_large = TooLarge(
        "unpacked_too_large",
        f"{file.name!r} is past its share of {limits.MAX_JSON_BYTES >> 20} MB and "
        f"{limits.MAX_JSON_VALUES:,} values of JSON. Give compressed counts, without indentation.",
    )
    if companions * file.size > limits.MAX_JSON_BYTES:
        raise too_large
    data = file.read(stream)
    if companions * sum(map(data.count, (b",", b"[", b"{"))) > limits.MAX_JSON_VALUES:
        raise too_large
    try:
        return json.loads(data)
    except ValueError as error:
        raise _bad(file, f"it is not one whole JSON document ({error})") from None


def _rate(stated: Any) -> float | None:
    """NaN is refused later, unless the request gives a rate."""
    if stated is None:
        return None
    # FFmpeg's tools write it as a fraction.
    above, _, below = str(stated).partition("/")
    try:
        return float(above) / float(below or 1)
    except (ValueError, ZeroDivisionError):
        return math.nan


def _entries(file: File, document: Any) -> tuple[list[Any], list[str]]:
    """One for each frame, with the frames' names if they have any."""
    match document:
        case {"counts": _} | {"segmentation": _}:
            return [document], []
        case {"annotations": list(found), "images": [{"id": _, "file_name": _}, *_] as images}:
            return _annotations(file, found, {image["id"]: image["file_name"] for image in images})
        case {"segmentations": list(found)} | {"frames": list(found)} | {"masks": list(found)}:
            return _annotations(file, found, {})
        case {"annotations": list(found)} | list(found):
            return _annotations(file, found, {})
        case dict() if all(map(is_numbered, document)):
            return list(document.values()), list(document)
    raise _bad(file, "it holds no list of masks")


def _annotations(
    file: File, found: list[Any], names: dict[Any, Any]
) -> tuple[list[Any], list[str]]:
    match found:
        case [{"segmentations": list(track)}]:
            return track, []
        case [{"segmentations": _}, _, *_]:
            raise _several_people(file, f"{len(found)} tracks")
    limits.check_frame_count(len(found))
    described = [entry for entry in found if isinstance(entry, dict)]
    if len(tracks := {str(entry["track_id"]) for entry in described if "track_id" in entry}) > 1:
        raise _several_people(file, f"{len(tracks)} values of track_id")
    for key in FRAME_KEYS:
        if found and len(images := [e[key] for e in described if key in e]) == len(found):
            [(image, count)] = Counter(images).most_common(1)
            if count > 1:
                raise _several_people(file, f"{count} masks for {key} {image!r}")
            return found, [str(names.get(image, image)) for image in images]
    return found, []


def _validate(file: File, number: int, entry: Any) -> Rle:
    match entry:
        case [{"counts": _} | {"segmentation": _} as only]:
            return _validate(file, number, only)
        case [dict(), dict(), *_]:
            raise _several_people(file, f"{len(entry)} masks for frame {number}")
        case {"segmentation": [_, *_]}:
            raise _bad(file, f"frame {number} is a polygon")
        case {"segmentation": inner}:
            entry = inner
    try:
        return Rle.model_validate(entry) if entry else BLANK
    except ValidationError as error:
        field = error.errors()[0]["loc"]
        raise _bad(file, f"frame {number} has no valid {field[0] if field else 'mask'}") from None


def _pictures(file: File, masks: list[Rle]) -> Iterator[Pixels]:
    for number, mask in enumerate(masks, 1):
        height, width = mask.size
        runs = _expand(mask.counts) if isinstance(mask.counts, str) else np.array(mask.counts, int)
        if runs.sum() != height * width or runs.min() < 0 or runs.max() > height * width:
            raise _bad(file, f"the counts of frame {number} do not add up to {height}×{width}")
        columns = np.repeat((np.arange(len(runs)) % 2).astype(np.uint8), runs)
        yield cv2.transpose(columns.reshape(width, height))


def _expand(text: str) -> Integers:
    """Signed numbers of 5 bits a character, each from the fourth on relative to the last but one.

    pycocotools does this in C that trusts its input, which an upload must not reach.
    """
    codes = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - ord("0")
    ends = np.flatnonzero(codes < 32)
    lengths = np.diff(ends, prepend=-1)
    starts = ends - lengths + 1
    places = np.arange(len(codes)) - np.repeat(starts, lengths)
    runs: Integers = np.add.reduceat((codes & 31) << (5 * places), starts)
    runs -= (codes[ends] >> 4) << (5 * lengths)
    for alternate in (runs[1::2], runs[2::2]):
        alternate[:] = alternate.cumsum()
    return runs


def _bad(file: File, evidence: str) -> Unusable:
    return Unusable(
        "bad_rle",
        f"{file.name!r} is not COCO RLE: {evidence}. Give a list with one "
        '{"size": [height, width], "counts": …} for each frame.',
    )


def _several_people(file: File, evidence: str) -> Unusable:
    return Unusable("several_people", f"{file.name!r} has {evidence}. Give one person's masks.")
