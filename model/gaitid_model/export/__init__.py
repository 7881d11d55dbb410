"""From weights to a bundle whose graphs are checked against PyTorch."""

from collections.abc import Sequence

import numpy as np
import torch

from gaitid_model import bundle as formats
from gaitid_model.arrays import Floats, Frames, Inputs
from gaitid_model.bundle import Bundle, GraphName, Manifest
from gaitid_model.distance import relative_error
from gaitid_model.errors import ExportError
from gaitid_model.export.dcrm import build_dcrm_graph
from gaitid_model.export.folding import build_graph
from gaitid_model.export.integers import build_integer_graph
from gaitid_model.export.layouts import ChannelsLast, StackedFrames
from gaitid_model.export.ranges import Ranges
from gaitid_model.networks.dcrm import DCRM
from gaitid_model.networks.kinds import Network
from gaitid_model.networks.weights import load_network, model_id, save_network
from gaitid_model.session import Session
from gaitid_model.silhouette import normalise
from gaitid_model.synthetic import Walker
from gaitid_model.windows import WINDOW, middle

CLIPS, CLIP_FRAMES = 8, 24


def export(
    weights: bytes, *, origin: str, terms: str, walks: Sequence[Frames] = ()
) -> tuple[Bundle, dict[GraphName, float]]:
    """An uncalibrated bundle, and each graph's relative error against PyTorch.

    The 8-bit graph is fitted to drawn walkers and to `walks`. It is left out if it is too rough.
    Calibration sets its gain.
    """
    weights = save_network(load_network(weights))
    network = load_network(weights)
    manifest = Manifest(
        format_version=formats.FORMAT_VERSION,
        model_id=model_id(weights),
        architecture=network.architecture,
        pooling="gei" if isinstance(network, DCRM) else "rescaled-window-mean",
        embedding_shape=(network.parts, network.channels),
        origin=origin,
        terms=terms,
    )
    windows = [_drawn(seed, WINDOW) for seed in range(2)]
    inputs = np.concatenate(list(map(manifest.inputs, windows)))
    with torch.inference_mode():
        expected = network(torch.from_numpy(inputs).float()).contiguous().numpy()
    if not np.isfinite(expected).all():
        raise ExportError("These weights give embeddings that are not finite.")
    graphs = _graphs(network, weights, walks)
    files = {formats.GRAPHS[graph]: data for graph, data in graphs.items()} | {
        formats.WEIGHTS: weights,
        formats.KNOWN_ANSWER: formats.pack_known_answer(windows[0], expected[0]),
    }
    bundle, errors = Bundle(manifest, files), dict[GraphName, float]()
    for graph in graphs:
        if (error := _error(bundle, graph, inputs, expected)) <= formats.TOLERANCE[graph]:
            errors[graph] = error
        elif graph == "int8":
            bundle = bundle.without_int8()
        else:
            raise ExportError(
                f"The {graph} graph differs from PyTorch by {error:.1e}, "
                f"over the limit of {formats.TOLERANCE[graph]:.0e}."
            )
    return bundle, errors


def _graphs(network: Network, weights: bytes, walks: Sequence[Frames]) -> dict[GraphName, bytes]:
    if isinstance(network, DCRM):
        graph = build_dcrm_graph(network, weights)
        return {"cpu": graph, "cuda": graph}
    graphs: dict[GraphName, bytes] = {
        "cpu": build_graph(network, StackedFrames(weights)),
        "cuda": build_graph(network, ChannelsLast(weights)),
    }
    if not (network.architecture.strips or network.architecture.plain_temporal):
        drawn = (_drawn(seed, CLIP_FRAMES) for seed in range(2, 2 + CLIPS))
        clips = [np.flip(clip, 2).copy() if n % 2 else clip for n, clip in enumerate(drawn)]
        clips += [frames[middle(len(frames), CLIP_FRAMES)] for frames in walks]
        graphs["int8"] = build_integer_graph(network, weights, Ranges(network, clips))
    return graphs


def _error(bundle: Bundle, graph: GraphName, inputs: Inputs, expected: Floats) -> float:
    """Every graph runs on the CPU here; the service repeats the check on its own device."""
    batches = inputs[:, None] if graph == "int8" else inputs[None]
    session = Session(bundle, graph, batches.shape[1])
    return max(map(relative_error, np.concatenate(list(map(session, batches))), expected))


def _drawn(seed: int, frames: int) -> Frames:
    return normalise(Walker.from_seed(seed).walk(frames=frames) // 255)[0]
