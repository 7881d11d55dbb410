"""What became of the frames that were sent, and what may lower the accuracy."""

from enum import StrEnum
from itertools import pairwise
from statistics import median

from pydantic import BaseModel, Field

from gaitid.ingest import motion
from gaitid.ingest.reading import Reading
from gaitid_model.arrays import Frames
from gaitid_model.figure import Dropped
from gaitid_model.silhouette import CROPPED_SHARE, Silhouette, are_crops
from gaitid_model.windows import MAX_SPAN

FULL_STRIDE = 30
MIN_HEIGHT = 40


class Caution(StrEnum):
    SHORT_SEQUENCE = "short_sequence"
    LONG_SEQUENCE = "long_sequence"
    GAPS = "gaps"
    JUMPS = "jumps"
    JERKY = "jerky"
    FROZEN = "frozen"
    LOW_RESOLUTION = "low_resolution"
    AT_EDGE = "at_edge"


class Quality(BaseModel):
    """What became of the frames that were sent."""

    frames_received: int
    frames_used: int = Field(description="What the model saw, at 25 fps.")
    frames_dropped: dict[Dropped, int] = Field(description="How many, by reason.")
    fps: float = Field(description="The rate at which the frames were taken to be recorded.")
    warnings: list[Caution]


def cautions(reading: Reading, usable: Frames, used: int, fps: float) -> list[Caution]:
    """`used` counts the frames at the model's rate."""
    seen = {at: one for at, one in enumerate(reading.outcomes) if isinstance(one, Silhouette)}
    boxes = {at: silhouette.box for at, silhouette in seen.items() if silhouette.box}
    edges = zip(*(one.touches for one in seen.values()), strict=True)
    at_edge = max(map(sum, edges)) / len(seen) >= CROPPED_SHARE
    found = {
        Caution.SHORT_SEQUENCE: used < FULL_STRIDE,
        Caution.LONG_SEQUENCE: used > MAX_SPAN,
        Caution.GAPS: 10 * len(seen) < 9 * (max(seen) - min(seen) + 1 + reading.timing.missing),
        # Nobody walks half their height in the time of one frame at 5 fps, let alone at more.
        Caution.JUMPS: any(
            abs(first.left + first.right - second.left - second.right)
            > max(first.height, second.height) * max(1, 5 * (then - now) / fps)
            for (now, first), (then, second) in pairwise(boxes.items())
        ),
        Caution.JERKY: motion.shows_order(usable, fps) and motion.is_jerky(usable),
        Caution.FROZEN: motion.is_frozen(usable, fps),
        Caution.LOW_RESOLUTION: bool(
            boxes and median(box.height for box in boxes.values()) < MIN_HEIGHT
        ),
        Caution.AT_EDGE: at_edge and not are_crops(list(seen.values())),
    }
    return [caution for caution, applies in found.items() if applies]
