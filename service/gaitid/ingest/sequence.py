"""One walk as normalised frames, or the reason that it cannot be used."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from gaitid.errors import Unusable
from gaitid.ingest.files import File, frame_files
from gaitid.ingest.limits import MIN_FRAMES, check_frame_count
from gaitid.ingest.pictures import masks
from gaitid_model.arrays import FPS, Frames
from gaitid_model.silhouette import Dropped, normalise, resample
from gaitid_model.windows import MAX_SPAN

FULL_STRIDE = 30
MIN_MOVING_PIXELS = 20

REFUSALS = {
    Dropped.NO_FIGURE: "show no upright figure. Send masks of a walking person, with no border.",
    Dropped.SEVERAL_PEOPLE: "show more than one person. Send each person's masks alone.",
}


class Quality(BaseModel):
    """What became of the frames that were sent."""

    frames_received: int
    frames_used: int = Field(description="What the model saw, at 25 fps.")
    frames_dropped: dict[Dropped, int] = Field(description="How many, by reason.")
    warnings: list[str]


class Walk(NamedTuple):
    frames: Frames
    quality: Quality


def read_walk(files: Sequence[File], fps: float = FPS) -> Walk:
    usable, dropped = normalise(masks(frame_files(files)))
    received = len(usable) + dropped.total()
    for reason, advice in REFUSALS.items():
        if dropped[reason] > len(usable):
            raise Unusable(reason.value, f"{dropped[reason]} of {received} frames {advice}")
    frames = resample(usable, fps)
    check_frame_count(len(frames))
    if min(len(usable), len(frames)) < MIN_FRAMES:
        raise _too_few(received, len(usable), len(frames), dropped)
    if np.count_nonzero(frames.max(axis=0) != frames.min(axis=0)) < MIN_MOVING_PIXELS:
        raise Unusable("no_motion", "Every frame shows the same pose. Send a person walking.")
    warnings = {
        "short_sequence": len(frames) < FULL_STRIDE,
        "long_sequence": len(frames) > MAX_SPAN,
    }
    quality = Quality(
        frames_received=received,
        frames_used=min(len(frames), MAX_SPAN),
        frames_dropped=dropped,
        warnings=[warning for warning, applies in warnings.items() if applies],
    )
    return Walk(frames, quality)


def _too_few(received: int, usable: int, resampled: int, dropped: Counter[Dropped]) -> Unusable:
    detail = f"{usable} of {received} frames are usable"
    if resampled < usable:
        detail += f", which makes {resampled} at {FPS} fps"
    detail += f". A walk needs {MIN_FRAMES}; two seconds or more are best."
    if dropped[Dropped.BLANK]:
        detail += (
            f" {dropped[Dropped.BLANK]} are blank: the person must be 1 in a 0/1 mask, "
            "or above 127 in a 0/255 one."
        )
    return Unusable("too_few_frames", detail)
