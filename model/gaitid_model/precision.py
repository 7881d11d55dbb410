"""Whether 8 bits are enough for a model, on the walks that it will see."""

from collections.abc import Iterable

import numpy as np

from gaitid_model.arrays import Frames
from gaitid_model.bundle import INT8, TOLERANCE, Bundle
from gaitid_model.distance import relative_error
from gaitid_model.session import Session
from gaitid_model.windows import to_windows

WALKS = 8


def checked(bundle: Bundle, walks: Iterable[Frames]) -> Bundle:
    """The bundle, without its 8-bit graph if that is too far from fp32 on `walks`."""
    if INT8 not in bundle.files:
        return bundle
    windows = [to_windows(frames)[:1] for frames in walks]
    rough, exact = (
        np.stack(list(map(Session(bundle, graph, 1), windows))) for graph in ("int8", "cpu")
    )
    return bundle if relative_error(rough, exact) <= TOLERANCE["int8"] else bundle.without_int8()
