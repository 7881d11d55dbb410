"""From a mask of any size to the 64×44 frame that the network sees."""

import math
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum

import cv2
import numpy as np

from gaitid_model.arrays import FPS, HEIGHT, WIDTH, Frames, Mask

MIN_PIXELS = 40
# How far a detached head or foot may lie from the body, in multiples of its own size.
REACH = 1.5
# A picture shows noise if it has this many blobs of at least that share of the largest's area.
MAX_BLOBS, SPECK_SHARE = 30, 0.015
# An outline crosses a row two to six times; noise, at every few pixels.
MAX_CROSSINGS = 8
# A blob that fills more of its box is no person; often it is the background inside a border.
MAX_FILL = 0.88
NORMALISED_SIZES = {(HEIGHT, WIDTH), (HEIGHT, HEIGHT)}


class Dropped(StrEnum):
    """Why a frame was left out."""

    BLANK = "blank"
    NO_FIGURE = "no_figure"
    SEVERAL_PEOPLE = "several_people"


def normalise(masks: Iterable[Mask]) -> tuple[Frames, Counter[Dropped]]:
    """Normalise a sequence, holding one full-size mask at a time.

    The recipe is not idempotent, so a sequence that is already normalised passes unchanged.
    """
    results: list[Frames | Dropped] = []
    undecided: dict[int, Mask] = {}
    for position, mask in enumerate(masks):
        if mask.shape not in NORMALISED_SIZES:
            results.append(normalise_frame(mask))
            continue
        results.append(Dropped.BLANK)
        if np.count_nonzero(mask) >= MIN_PIXELS:
            undecided[position] = mask
    full_height = sum(bool(mask[0].any() and mask[-1].any()) for mask in undecided.values())
    convert = _cut_sides if 2 * full_height > len(undecided) else normalise_frame
    for position, mask in undecided.items():
        results[position] = convert(mask)
    kept = [result for result in results if not isinstance(result, Dropped)]
    dropped = Counter(result for result in results if isinstance(result, Dropped))
    return np.array(kept, np.uint8).reshape(-1, HEIGHT, WIDTH), dropped


def normalise_frame(mask: Mask) -> Frames | Dropped:
    """Scale the person to 64 rows and centre their mass in 44 columns."""
    body = _crop_to_body(mask)
    if isinstance(body, Dropped):
        return body
    width = max(1, HEIGHT * body.shape[1] // len(body))
    scaled = cv2.resize(body * np.uint8(255), (width, HEIGHT), interpolation=cv2.INTER_CUBIC)
    mass = scaled.sum(axis=0, dtype=np.int64).cumsum()
    centre = int(np.argmax(2 * mass > mass[-1]))
    padded = cv2.copyMakeBorder(scaled, 0, 0, WIDTH // 2, WIDTH // 2, cv2.BORDER_CONSTANT)
    return _unless_noise((padded[:, centre : centre + WIDTH] > 127).astype(np.uint8))


def resample(frames: Frames, fps: float) -> Frames:
    """Repeat or skip frames so that a sequence recorded at `fps` plays at the model's rate."""
    count = int(len(frames) * FPS / fps)
    return frames[(np.arange(count) * fps / FPS).astype(np.int64)]


def _cut_sides(mask: Mask) -> Frames | Dropped:
    margin = (mask.shape[1] - WIDTH) // 2
    return _unless_noise(mask[:, margin : margin + WIDTH])


def _unless_noise(frame: Frames) -> Frames | Dropped:
    crossings = np.count_nonzero(frame[:, 1:] != frame[:, :-1])
    return Dropped.NO_FIGURE if crossings > MAX_CROSSINGS * HEIGHT else frame


def _crop_to_body(mask: Mask) -> Mask | Dropped:
    """The rows that the person spans, cleared of everything beside them."""
    x, y, w, h = cv2.boundingRect(mask)
    foreground = mask[y : y + h, x : x + w]
    if np.count_nonzero(foreground) < MIN_PIXELS:
        return Dropped.BLANK
    stats = cv2.connectedComponentsWithStats(foreground)[2][1:]
    areas = stats[:, cv2.CC_STAT_AREA]
    if (
        np.count_nonzero(areas >= SPECK_SHARE * areas.max()) > MAX_BLOBS
        or areas.max() < MIN_PIXELS // 2
    ):
        return Dropped.NO_FIGURE
    blobs = stats[np.argsort(-areas, kind="stable")[:MAX_BLOBS]].tolist()
    left, top, right, bottom = _join_parts(blobs)
    first_x, _, first_w, _, first_area = blobs[0]
    for blob_x, _, blob_w, blob_h, area in blobs[1:]:
        beside = blob_x >= first_x + first_w or blob_x + blob_w <= first_x
        if beside and blob_h > 0.6 * (bottom - top) and area > 0.3 * first_area:
            return Dropped.SEVERAL_PEOPLE
    solid = first_area > MAX_FILL * (right - left) * (bottom - top)
    if solid or right - left > 2 * (bottom - top):
        return Dropped.NO_FIGURE
    body = np.zeros((bottom - top, mask.shape[1]), np.uint8)
    body[:, x + left : x + right] = foreground[top:bottom, left:right]
    return body


def _join_parts(blobs: list[list[int]]) -> tuple[int, int, int, int]:
    """The box around the first blob and all that can be parts of the same body."""
    (left, top, width, height, _), *outside = blobs
    right, bottom = left + width, top + height

    def belongs(x: int, y: int, w: int, h: int, area: int) -> bool:
        # A foot may trail beside the body, but a head is above its middle.
        aside = max(x - right, left - x - w) if y >= top else abs(x + w / 2 - (left + right) / 2)
        return max(aside, y - bottom, top - y - h) <= REACH * math.sqrt(area) and w < bottom - top

    while part := next((blob for blob in outside if belongs(*blob)), None):
        outside.remove(part)
        x, y, w, h, _ = part
        left, top, right, bottom = min(left, x), min(top, y), max(right, x + w), max(bottom, y + h)
    return left, top, right, bottom
