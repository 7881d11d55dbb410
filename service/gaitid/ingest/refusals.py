"""Why frames that could be decoded are no usable walk."""

from collections import Counter

from gaitid.errors import Unusable
from gaitid.ingest import motion
from gaitid.ingest.limits import MAX_FPS, MIN_FPS, MIN_FRAMES
from gaitid.ingest.reading import Reading, not_a_mask
from gaitid_model.arrays import FPS, Frames
from gaitid_model.figure import Dropped
from gaitid_model.silhouette import Silhouette

ADVICE = {
    Dropped.NO_FIGURE: "show no upright figure. Give masks of a walking person, with no border.",
    Dropped.SEVERAL_PEOPLE: "show more than one person. Give each person's masks alone.",
}
HINTS = {
    Dropped.BLANK: "are blank: where a mask has more than two values, the person must be above "
    "half the range, as above 127 of 255",
    Dropped.CUT_OFF: "show the person partly outside the picture",
}


def refusal(
    reading: Reading, usable: Frames, dropped: Counter[Dropped], resampled: int
) -> Unusable | None:
    received, enough = len(reading.outcomes), min(len(usable), resampled) >= MIN_FRAMES
    if received == 1:
        return Unusable(
            "too_few_frames",
            f"{reading.files[0].name!r} is a single picture. A still or a gait energy image is not "
            f"enough: give the walk's frames, at least {MIN_FRAMES} and best two seconds or more.",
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
    return _not_a_walk(reading, usable) if enough else _too_few(received, dropped, resampled)


def check_rate(reading: Reading) -> float | None:
    if reading.fps is not None and not MIN_FPS <= reading.fps <= MAX_FPS:
        raise Unusable(
            "bad_frame_rate",
            f"{reading.files[0].name!r} plays at {reading.fps:.3g} frames a second, outside "
            f"{MIN_FPS} to {MAX_FPS}. Give the rate at which it was recorded as `fps`.",
        )
    return reading.fps


def _not_a_walk(reading: Reading, usable: Frames) -> Unusable | None:
    if motion.is_still(usable):
        return Unusable("no_motion", "Every frame shows the same pose. Give a person walking.")
    if motion.is_shapeless(usable):
        return Unusable(
            "no_figure", "The frames show changing blobs. Give masks of a walking person."
        )
    if _is_stretched([x for x in reading.outcomes if isinstance(x, Silhouette)]):
        return Unusable(
            "stretched_frames",
            "The person touches all four edges of frames of one size, so the crops were stretched. "
            "Give them at their own sizes, or padded with the aspect ratio kept.",
        )
    if motion.is_a_pair(usable):
        return Unusable("several_people", f"The frames {ADVICE[Dropped.SEVERAL_PEOPLE]}")
    return None


def _is_stretched(seen: list[Silhouette]) -> bool:
    """A stride widens and narrows, so a crop of one size cannot fit it throughout."""
    return len({x.picture for x in seen}) == 1 and sum(x.fills for x in seen) > 0.8 * len(seen)


def _too_few(received: int, dropped: Counter[Dropped], resampled: int) -> Unusable:
    usable = received - dropped.total()
    detail = f"{usable} of {received} frames are usable"
    if resampled < usable:
        detail += f", which makes {resampled} at {FPS} fps"
    detail += f". A walk needs {MIN_FRAMES}; two seconds or more are best."
    hints = (f" {dropped[reason]} {hint}." for reason, hint in HINTS.items() if dropped[reason])
    return Unusable("too_few_frames", detail + "".join(hints))
