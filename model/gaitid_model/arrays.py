"""Names for the arrays that cross module borders."""

import numpy as np
from numpy.typing import NDArray

HEIGHT, WIDTH = 64, 44
FPS = 25

Mask = NDArray[np.uint8]
"""One picture of any size, `[height, width]`: 1 for the person and 0 elsewhere."""

Frames = NDArray[np.uint8]
"""Normalised frames of 0 and 1, `[..., 64, 44]`."""

Floats = NDArray[np.float32]
"""An embedding is `[parts, channels]`; several are stacked in front."""

Inputs = Frames | Floats
"""What a graph takes: windows, or GEIs."""
Integers = NDArray[np.int64]
