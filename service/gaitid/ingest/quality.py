"""What became of the frames that were sent, and what may lower the accuracy."""

from collections.abc import Sequence
from enum import StrEnum
from itertools import pairwise

import numpy as np
from pydantic import BaseModel, Field

from gaitid.ingest.motion import is_shuffled
from gaitid_model.arrays import FPS, Frames
from gaitid_model.figure import Dropped
from gaitid_model.silhouette import CROPPED_SHARE, Outcome, Silhouette
from gaitid_model.windows import MAX_SPAN

FULL_STRIDE = 30
MIN_HEIGHT = 40


class Caution(StrEnum):
    SHORT_SEQUENCE = "short_sequence"
    LONG_SEQUENCE = "long_sequence"
    GAPS = "gaps"
    JUMPS = "jumps"
    OUT_OF_ORDER = "out_of_order"
    LOW_RESOLUTION = "low_resolution"
    FEET_AT_EDGE = "feet_at_edge"


class Quality(BaseModel):
    """What became of the frames that were sent."""

    frames_received: int
    frames_used: int = Field(description="What the model saw, at 25 fps.")
    frames_dropped: dict[Dropped, int] = Field(description="How many, by reason.")
    fps: float = Field(description="The rate at which the frames were taken to be recorded.")
    warnings: list[Caution]


def cautions(outcomes: Sequence[Outcome], usable: Frames, used: int, fps: float) -> list[Caution]:
    """`used` counts the frames at the model's rate."""
    seen = {at: outcome for at, outcome in enumerate(outcomes) if isinstance(outcome, Silhouette)}
    boxes = {at: silhouette.box for at, silhouette in seen.items() if silhouette.box}
    feet_only = sum(s.touches[3] and not s.touches[1] for s in seen.values())
    found = {
        Caution.SHORT_SEQUENCE: used < FULL_STRIDE,
        Caution.LONG_SEQUENCE: used > MAX_SPAN,
        Caution.GAPS: len(seen) < 0.9 * (max(seen) - min(seen) + 1),
        # Nobody walks half their height in the time of one frame at 5 fps, let alone at more.
        Caution.JUMPS: any(
            abs(first.left + first.right - second.left - second.right)
            > max(first.height, second.height) * max(1, 5 * (then - now) / fps)
            for (now, first), (then, second) in pairwise(boxes.items())
        ),
        Caution.OUT_OF_ORDER: fps >= 0.8 * FPS and used >= FULL_STRIDE and is_shuffled(usable),
        Caution.LOW_RESOLUTION: bool(
            boxes and np.median([box.height for box in boxes.values()]) < MIN_HEIGHT
        ),
        Caution.FEET_AT_EDGE: feet_only >= CROPPED_SHARE * len(seen),
    }
    return [caution for caution, applies in found.items() if applies]
