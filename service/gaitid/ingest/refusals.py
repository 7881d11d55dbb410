"""Why frames that could be decoded are no usable walk."""

from collections import Counter

from gaitid.errors import Unusable
from gaitid.ingest import motion
from gaitid.ingest.limits import MAX_FPS, MIN_FPS, MIN_FRAMES
from gaitid.ingest.reading import Reading, not_a_mask
from gaitid_model.arrays import FPS, Frames
from gaitid_model.figure import CROP_MARGIN, Dropped
from gaitid_model.silhouette import Silhouette

ADVICE = {
    Dropped.NO_FIGURE: "show no upright figure. Give masks of a walking person, with no border or "
    "margin, and with the height before the width.",
    Dropped.SEVERAL_PEOPLE: "show more than one person. Give each person's masks alone.",
}
HINTS = {
    Dropped.BLANK: "are blank. A mask of several values must have the person above half the range, "
    "as 127 marks a shadow",
    Dropped.CUT_OFF: "show the person partly outside the picture",
}


def refusal(
    reading: Reading, usable: Frames, dropped: Counter[Dropped], resampled: int, fps: float
) -> Unusable | None:
    received, enough = len(reading.outcomes), min(len(usable), resampled) >= MIN_FRAMES
    if received == 1:
        return Unusable(
            "too_few_frames",
            f"{reading.files[0].name!r} is a single picture. Give the walk's frames, at least "
            f"{MIN_FRAMES} and best two seconds or more. A gait energy image is enough only for "
            "a service that runs `--model dcrm`.",
        )
    if dropped[Dropped.NOT_A_MASK] > len(usable):
        return not_a_mask(reading.name(reading.outcomes.index(Dropped.NOT_A_MASK)))
    # After half a second in company, the person who is left may be the other one.
    most = {Dropped.NO_FIGURE: len(usable), Dropped.SEVERAL_PEOPLE: min(len(usable), MIN_FRAMES)}
    for reason, advice in ADVICE.items():
        if dropped[reason] > most[reason]:
            first = reading.name(reading.outcomes.index(reason))
            detail = f"{dropped[reason]} of {received} frames, starting with {first}, {advice}"
            return Unusable(reason.value, detail)
    return _not_a_walk(reading, usable, fps) if enough else _too_few(received, dropped, resampled)


def check_rate(reading: Reading) -> float | None:
    fps = reading.timing.fps
    if fps is not None and not MIN_FPS <= fps <= MAX_FPS:
        raise Unusable(
            "bad_frame_rate",
            f"{reading.files[0].name!r} states {fps:.3g} frames a second, which is not "
            f"from {MIN_FPS} to {MAX_FPS}. Give the rate at which it was recorded as `fps`.",
        )
    return fps


def _not_a_walk(reading: Reading, usable: Frames, fps: float) -> Unusable | None:
    if motion.is_still(usable):
        return Unusable("no_motion", "Every frame shows the same pose. Give a person walking.")
    if _is_stretched([x for x in reading.outcomes if isinstance(x, Silhouette)]):
        return Unusable(
            "stretched_frames",
            "The person touches all four edges of frames of one size, so the crops were stretched. "
            "Give them at their own sizes, or padded with the aspect ratio kept.",
        )
    if motion.is_shapeless(usable):
        return Unusable("no_figure", f"The frames {ADVICE[Dropped.NO_FIGURE]}")
    if motion.is_a_pair(usable):
        return Unusable("several_people", f"The frames {ADVICE[Dropped.SEVERAL_PEOPLE]}")
    # Shuffled walks of different people embed alike, and would match each other.
    if motion.shows_order(usable, fps) and motion.is_shuffled(usable):
        return Unusable(
            "frames_out_of_order",
            "The frames do not follow from each other. Give one person's, numbered in the order of "
            f"time, and `fps` if they were not taken at {fps:g} a second.",
        )
    return None


def _is_stretched(seen: list[Silhouette]) -> bool:
    """A stride widens and narrows, so a crop of one size cannot fit it throughout."""
    filled = sum(min(one.span) > 1 - CROP_MARGIN for one in seen)
    return len({one.picture for one in seen}) == 1 and filled > 0.8 * len(seen)


def _too_few(received: int, dropped: Counter[Dropped], resampled: int) -> Unusable:
    usable = received - dropped.total()
    detail = f"{usable} of {received} frames are usable"
    if resampled < usable:
        detail += f", which makes {resampled} at {FPS} fps"
    detail += f". A walk needs {MIN_FRAMES}; two seconds or more are best."
    hints = (f" {dropped[reason]} {hint}." for reason, hint in HINTS.items() if dropped[reason])
    return Unusable("too_few_frames", detail + "".join(hints))
