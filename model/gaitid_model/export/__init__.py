"""From weights to a bundle whose graphs are checked against PyTorch."""

import numpy as np
import torch

from gaitid_model import bundle as formats
from gaitid_model.arrays import Floats, Frames
from gaitid_model.bundle import Bundle, Device, Manifest
from gaitid_model.distance import relative_error
from gaitid_model.errors import ExportError
from gaitid_model.export.folding import build_graph
from gaitid_model.export.layouts import ChannelsLast, StackedFrames
from gaitid_model.networks.gaitasms import PARTS
from gaitid_model.networks.weights import load_network, model_id, save_network
from gaitid_model.session import Session
from gaitid_model.silhouette import normalise
from gaitid_model.synthetic import Walker
from gaitid_model.windows import WINDOW


def export(weights: bytes, *, origin: str, terms: str) -> tuple[Bundle, dict[Device, float]]:
    """An uncalibrated bundle, and each graph's relative error against PyTorch."""
    weights = save_network(load_network(weights))
    network = load_network(weights)
    windows = np.stack(
        [normalise(Walker.from_seed(seed).walk(frames=WINDOW) // 255)[0] for seed in range(2)]
    )
    with torch.inference_mode():
        expected = network(torch.from_numpy(windows).float()).numpy()
    if not np.isfinite(expected).all():
        raise ExportError("These weights give embeddings that are not finite.")
    manifest = Manifest(
        format_version=formats.FORMAT_VERSION,
        model_id=model_id(weights),
        architecture=network.architecture,
        embedding_shape=(PARTS, network.channels),
        origin=origin,
        terms=terms,
    )
    files = {
        formats.WEIGHTS: weights,
        formats.GRAPHS["cpu"]: build_graph(network, StackedFrames(weights)),
        formats.GRAPHS["cuda"]: build_graph(network, ChannelsLast(weights)),
        formats.KNOWN_ANSWER: formats.pack_known_answer(windows[0], expected[0]),
    }
    bundle = Bundle(manifest, files)
    return bundle, {graph: _parity(bundle, graph, windows, expected) for graph in formats.GRAPHS}


def _parity(bundle: Bundle, graph: Device, windows: Frames, expected: Floats) -> float:
    """Both graphs run on the CPU here; the service repeats the check on its own device."""
    error = relative_error(Session(bundle, graph, len(windows))(windows), expected)
    if error > formats.TOLERANCE[graph]:
        raise ExportError(
            f"The {graph} graph differs from PyTorch by {error:.1e}, "
            f"over the limit of {formats.TOLERANCE[graph]:.0e}."
        )
    return error
