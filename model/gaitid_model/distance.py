"""The model's distance: the mean over parts of the Euclidean distance between them."""

import numpy as np

from gaitid_model.arrays import Floats


def distances(probe: Floats, templates: Floats) -> Floats:
    """From one embedding to each of several, `[templates]`."""
    difference = templates - probe
    result: Floats = np.sqrt(np.einsum("npc,npc->np", difference, difference)).mean(axis=1)
    return result


def distance_matrix(probes: Floats, templates: Floats) -> Floats:
    """Between all pairs, `[probes, templates]`. Matrix products trade accuracy near 0 for speed."""
    total = np.zeros((len(probes), len(templates)), np.float32)
    for a, b in zip(probes.swapaxes(0, 1), templates.swapaxes(0, 1), strict=True):
        squared = (a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * (a @ b.T)
        total += np.sqrt(np.maximum(squared, 0))
    return total / np.float32(probes.shape[1])


def relative_error(actual: Floats, expected: Floats) -> float:
    """‖actual − expected‖ / ‖expected‖; infinite where a value is not finite."""
    error = float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))
    return error if np.isfinite(error) else float("inf")
