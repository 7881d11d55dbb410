"""From masks of any size to the 64×44 frames that the network sees."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from gaitid_model.arrays import FPS, HEIGHT, WIDTH, Frames, Mask
from gaitid_model.cutout import Cutout
from gaitid_model.figure import CROP_MARGIN, MIN_PIXELS, Box, Dropped, find_body

# An outline crosses a row two to six times; noise, at every few pixels.
MAX_CROSSINGS = 8
NORMALISED_SIZES = {(n * HEIGHT, n * width) for n in (1, 2) for width in (WIDTH, HEIGHT)}
MAX_OFF_CENTRE = 2
# An edge that the body touches in this share of the frames is that of a crop.
CROPPED_SHARE = 0.9
# A whole body's normalised area stays within this factor of its median.
AREA_RANGE = 1.4


class Silhouette(NamedTuple):
    frame: Frames
    box: Box | None
    """Where the person was in the picture; nothing if that was normalised already."""
    picture: tuple[int, ...]
    """Its height and width."""
    span: tuple[float, float]
    """How much of that height and width the person takes."""

    @property
    def touches(self) -> tuple[bool, bool, bool, bool]:
        """Whether the person reaches the picture's left, top, right and bottom edge."""
        if not (box := self.box):
            return False, False, False, False
        return (
            box.left == 0,
            box.top == 0,
            box.right == self.picture[1],
            box.bottom == self.picture[0],
        )


Outcome = Silhouette | Dropped
Provisional = Outcome | Mask
"""A mask that may be normalised already is kept until the rest of its sequence tells."""


def normalise(masks: Iterable[Mask]) -> tuple[Frames, Counter[Dropped]]:
    """Normalise a sequence, holding one full-size mask at a time."""
    return split(settle([reduce(Cutout.of(mask)) for mask in masks]))


def reduce(mask: Cutout) -> Provisional:
    """The work that needs no other frame."""
    if mask.shape not in NORMALISED_SIZES:
        return _silhouette(mask)
    return mask.whole() if cv2.countNonZero(mask.box) >= MIN_PIXELS else Dropped.BLANK


def settle(reduced: Sequence[Provisional]) -> list[Outcome]:
    """The recipe is not idempotent, so a sequence that is already normalised passes unchanged."""
    undecided = [item for item in reduced if isinstance(item, np.ndarray)]
    convert = _as_it_is if _are_normalised(undecided) else lambda x: _silhouette(Cutout.of(x))
    return _without_entrances([convert(x) if isinstance(x, np.ndarray) else x for x in reduced])


def split(outcomes: Sequence[Outcome]) -> tuple[Frames, Counter[Dropped]]:
    kept = [outcome.frame for outcome in outcomes if isinstance(outcome, Silhouette)]
    dropped = Counter(outcome for outcome in outcomes if isinstance(outcome, Dropped))
    return np.array(kept, np.uint8).reshape(-1, HEIGHT, WIDTH), dropped


def are_crops(silhouettes: Sequence[Silhouette]) -> bool:
    """Whether the pictures follow the person: in their size, or in a corner of one size."""
    fitted = (
        one.span[0] > 1 - CROP_MARGIN or (any(one.touches[::2]) and any(one.touches[1::2]))
        for one in silhouettes
    )
    sizes = {one.picture for one in silhouettes}
    return len(sizes) > 1 or sum(fitted) >= CROPPED_SHARE * len(silhouettes)


def resample(frames: Frames, fps: float) -> Frames:
    """Repeat or skip frames so that a sequence recorded at `fps` plays at the model's rate."""
    count = int(len(frames) * FPS / fps)
    return frames[(np.arange(count) * fps / FPS).astype(np.int64)]


def resample_unevenly(frames: Frames, seconds: Sequence[float]) -> Frames:
    """The same for frames that each last a time of their own."""
    ends = np.cumsum([0, *seconds]).round(6)
    moments = (np.arange(int(ends[-1] * FPS + 1e-3)) / FPS).round(6)
    return frames[np.searchsorted(ends, moments, "right") - 1]


def _are_normalised(masks: list[Mask]) -> bool:
    """Whether most span the full height with their mass in the middle, as padded crops need not."""
    if 2 * sum(cv2.boundingRect(mask)[3] == len(mask) for mask in masks) <= len(masks):
        return False
    some = masks[:: 1 + len(masks) // 16]
    offsets: list[int] = [abs(centre(mask) - mask.shape[1] // 2) for mask in some]
    return median(offsets) <= MAX_OFF_CENTRE


def centre(picture: Mask) -> int:
    """The first column by which over half of the mass has come."""
    mass = cv2.reduce(picture, 0, cv2.REDUCE_SUM, dtype=cv2.CV_32S)[0]
    mass = np.add.accumulate(mass, out=mass)
    return int(mass.searchsorted(mass[-1] // 2, "right"))


def _silhouette(mask: Cutout) -> Outcome:
    """Scale the person to 64 rows and centre their mass in 44 columns."""
    found = find_body(mask)
    if isinstance(found, Dropped):
        return found
    body, box = found
    # The scaled width is rounded down, which would make a narrow crop's person thinner.
    margin = max(0, box.height - mask.shape[1])
    left = box.left + margin // 2
    # Columns to the left set the phase of the scaling. Those far to the right change nothing.
    width, reach = mask.shape[1] + margin, 4 * (1 + box.height // HEIGHT)
    rows = np.zeros((box.height, min(width, left + box.width + reach)), np.uint8)
    np.negative(body, out=rows[:, left : left + box.width])  # 1 wraps round to 255.
    scaled = _scale(rows, width)
    if (middle := centre(scaled)) == scaled.shape[1]:
        return Dropped.NO_FIGURE
    padded = cv2.copyMakeBorder(scaled, 0, 0, WIDTH // 2, WIDTH // 2, cv2.BORDER_CONSTANT)
    frame = (padded[:, middle : middle + WIDTH] > 127).view(np.uint8)
    return _unless_noise(Silhouette(frame, box, mask.shape, _span(mask, box.width, box.height)))


def _as_it_is(mask: Mask) -> Outcome:
    rows = (
        mask
        if len(mask) == HEIGHT
        else (_scale(mask * np.uint8(255), mask.shape[1]) > 127).view(np.uint8)
    )
    margin = (rows.shape[1] - WIDTH) // 2
    span = _span(mask, *cv2.boundingRect(mask)[2:])
    return _unless_noise(Silhouette(rows[:, margin : margin + WIDTH], None, mask.shape, span))


def _span(mask: Mask | Cutout, width: int, height: int) -> tuple[float, float]:
    return height / mask.shape[0], width / mask.shape[1]


def _scale(rows: Mask, width: int) -> Mask:
    """`rows` are the left part of a picture of that `width`."""
    factors = HEIGHT * width // len(rows) / width, HEIGHT / len(rows)
    return np.asarray(cv2.resize(rows, None, None, *factors, cv2.INTER_CUBIC), np.uint8)


def _unless_noise(silhouette: Silhouette) -> Outcome:
    crossings = cv2.norm(silhouette.frame[:, 1:], silhouette.frame[:, :-1], cv2.NORM_L1)
    return Dropped.NO_FIGURE if crossings > MAX_CROSSINGS * HEIGHT else silhouette


def _without_entrances(outcomes: list[Outcome]) -> list[Outcome]:
    """Drop the frames in which the person is entering or leaving the picture.

    Those are runs of frames at an edge, next to a frame without the person or to the sequence's
    end. In the middle of a walk, a foot that meets the edge does less harm than a gap would.
    """
    seen = {at: outcome for at, outcome in enumerate(outcomes) if isinstance(outcome, Silhouette)}
    if not any(any(silhouette.touches) for silhouette in seen.values()):
        return outcomes
    touches = np.array([silhouette.touches for silhouette in seen.values()])
    areas = np.array([np.count_nonzero(silhouette.frame) for silhouette in seen.values()])
    usual = np.median(areas)
    partial = (AREA_RANGE * areas < usual) | (areas > AREA_RANGE * usual)
    # A crop's edges say little, and there the body's area must tell.
    of_a_crop = (touches.mean(axis=0) >= CROPPED_SHARE) | are_crops(list(seen.values()))
    at_edge = (touches & (~of_a_crop | partial[:, None])).any(axis=1)
    clear = {at for at, suspect in zip(seen, at_edge, strict=True) if not suspect}
    settled = list(outcomes)
    for is_clear, positions in groupby(range(len(outcomes)), clear.__contains__):
        run = set(positions)
        if not is_clear and (run - seen.keys() or run & {0, len(outcomes) - 1}):
            for at in run & seen.keys():
                settled[at] = Dropped.CUT_OFF
    return settled
