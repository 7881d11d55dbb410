"""What every format is read into."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from numpy.typing import NDArray

Pixels = NDArray[Any]
"""`[height, width]` or `[height, width, channels]`, of any numeric type."""


class Contents(NamedTuple):
    """A file's sizes, known before any frame is decoded, and its frames, decoded one at a time."""

    frames: int
    pixels: int
    pictures: Iterable[Pixels]
    fps: float | None = None
    is_video: bool = False
