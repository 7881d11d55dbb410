"""What every format is read into."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from gaitid_model.cutout import Cutout

Pixels = NDArray[Any]
"""`[height, width]` or `[height, width, channels]`, of any numeric type."""


class Timing(NamedTuple):
    """What a file says about when its frames were taken."""

    fps: float | None = None
    missing: int = 0
    """How many frames were skipped."""
    seconds: Sequence[float] = ()
    """How long each frame lasts, if that varies."""


class Contents(NamedTuple):
    """A file's sizes, known before any frame is decoded, and its frames, decoded one at a time."""

    frames: int
    pixels: int
    pictures: Iterable[Pixels | Cutout]
    timing: Timing = Timing()
    is_video: bool = False
