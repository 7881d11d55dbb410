"""Find the person in a mask, among specks, stray blobs and other people."""

import math
from enum import StrEnum
from typing import NamedTuple

import cv2
import numpy as np

from gaitid_model.arrays import HEIGHT, Mask
from gaitid_model.cutout import Cutout

MIN_PIXELS = 40
# How far a detached head or foot may lie from the body, in multiples of its own size.
REACH = 1.5
# A picture shows noise if it has this many blobs of at least that share of the largest's area.
MAX_BLOBS, SPECK_SHARE = 30, 0.015
# A blob that fills more of its box is no person; often it is the background inside a border.
MAX_FILL = 0.88
# A side of the picture that runs along more of the body's height passes through the trunk.
MAX_CONTACT = 0.3
# Scaling a tight crop may leave this share of it empty.
CROP_MARGIN = 0.05


class Dropped(StrEnum):
    """Why a frame was left out."""

    BLANK = "blank"
    NO_FIGURE = "no_figure"
    SEVERAL_PEOPLE = "several_people"
    CUT_OFF = "cut_off"
    NOT_A_MASK = "not_a_mask"


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top


def find_body(mask: Cutout) -> tuple[Mask, Box] | Dropped:
    """The person's pixels within their box, and where that lies in the picture."""
    x, y, w, h = cv2.boundingRect(mask.box)
    foreground = mask.box[y : y + h, x : x + w]
    if not w or (area := cv2.countNonZero(foreground)) < MIN_PIXELS:
        return Dropped.BLANK
    # Most masks are one blob, and counting blobs takes half as long as measuring them.
    is_one_blob = cv2.connectedComponents(foreground)[0] == 2 and area >= _speck(h)
    found = (foreground, Box(0, 0, w, h), area) if is_one_blob else _among_blobs(foreground)
    if isinstance(found, Dropped):
        return found
    body, box, area = found
    if area > MAX_FILL * box.width * box.height or box.width > 2 * box.height:
        return Dropped.NO_FIGURE
    x, y = x + mask.left, y + mask.top
    box = Box(x + box.left, y + box.top, x + box.right, y + box.bottom)
    return Dropped.CUT_OFF if _is_sliced(body, box, mask.shape[1]) else (body, box)


def _among_blobs(foreground: Mask) -> tuple[Mask, Box, int] | Dropped:
    """The body, its box, and the area of its largest part."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(foreground)
    areas = stats[:, cv2.CC_STAT_AREA]
    areas[0] = 0
    largest = stats[areas.argmax()].tolist()
    if largest[cv2.CC_STAT_AREA] < MIN_PIXELS // 2:
        return Dropped.NO_FIGURE
    if np.count_nonzero(areas >= SPECK_SHARE * largest[cv2.CC_STAT_AREA]) > MAX_BLOBS:
        return Dropped.NO_FIGURE
    kept = areas >= _speck(largest[cv2.CC_STAT_HEIGHT])
    if not kept.any():
        return Dropped.NO_FIGURE
    blobs = stats[kept][np.argsort(-areas[kept], kind="stable")[:MAX_BLOBS]].tolist()
    box = _join_parts(blobs)
    if any(_is_another_person(blob, largest, box) for blob in blobs[1:]):
        return Dropped.SEVERAL_PEOPLE
    inside = np.s_[box.top : box.bottom, box.left : box.right]
    body = (
        foreground[inside]
        if kept[1:].all()
        else kept.take(labels[inside].astype(int)).view(np.uint8)
    )
    return body, box, largest[cv2.CC_STAT_AREA]


def _speck(height: int) -> float:
    """The area of one pixel of the normalised frame. A speck is smaller."""
    return (height / HEIGHT) ** 2


def _join_parts(blobs: list[list[int]]) -> Box:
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
    return Box(left, top, right, bottom)


def _is_another_person(blob: list[int], largest: list[int], body: Box) -> bool:
    (x, y, w, h, area), (first_x, _, first_w, _, first_area) = blob, largest
    # Where two people pass, the box of one reaches into the other's.
    beside = abs((2 * x + w) - (2 * first_x + first_w)) > max(w, first_w)
    above_or_below = y >= body.bottom or y + h <= body.top
    return (beside or above_or_below) and h > 0.6 * body.height and area > 0.3 * first_area


def _is_sliced(body: Mask, box: Box, picture_width: int) -> bool:
    """A crop runs along an arm too, but then it also ends close above the head."""
    if box.left and box.right < picture_width:
        return False
    sides = [body[:, 0]] * (box.left == 0) + [body[:, -1]] * (box.right == picture_width)
    is_cropped = box.top < CROP_MARGIN * box.height
    return not is_cropped and any(side.sum() > MAX_CONTACT * box.height for side in sides)
