"""Whether 8 bits are enough for a model, on the walks that it will see."""

from collections.abc import Iterable

import numpy as np

from gaitid_model.arrays import Frames
from gaitid_model.bundle import INT8, TOLERANCE, Bundle
from gaitid_model.distance import distance_matrix, relative_error
from gaitid_model.session import Session
from gaitid_model.windows import to_windows

WALKS = 8


def fitted(bundle: Bundle, walks: Iterable[Frames]) -> Bundle:
    """With its `int8_gain` set, or without its 8-bit graph if that is too far from fp32."""
    if INT8 not in bundle.files:
        return bundle
    windows = [to_windows(frames)[:1] for frames in walks]
    rough, exact = (
        np.concatenate(list(map(Session(bundle, graph, 1), windows))) for graph in ("int8", "cpu")
    )
    if relative_error(rough, exact) > TOLERANCE["int8"]:
        return bundle.without_int8()
    found, wanted = (np.triu(distance_matrix(x, x), 1).sum().item() for x in (rough, exact))
    gain = round(bundle.manifest.int8_gain * (wanted / found if found else 1), 4)
    bundle = Bundle(bundle.manifest.model_copy(update={"int8_gain": gain}), bundle.files)
    # The gain moves the known answer too, and a service that misses that does not start.
    window, expected = bundle.known_answer
    error = relative_error(Session(bundle, "int8", 1)(window[None])[0], expected)
    return bundle if error < 0.99 * TOLERANCE["int8"] else bundle.without_int8()
