"""Where in a walk the network sees edges, and where its stages respond."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from torch import Tensor

from gaitid_model.arrays import HEIGHT, WIDTH, Floats, Frames
from gaitid_model.errors import ModelError
from gaitid_model.networks.blocks import EDGE_LEVEL, edge_mask, edge_score
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.windows import WINDOW, middle

STRIDE_FRAMES = 24
FORMATS = (".png", ".svg", ".pdf")


class Explanation(NamedTuple):
    frames: Frames
    """The middle window of the walk."""
    first: int
    """Its first frame's place in the walk."""
    maps: dict[str, Floats]
    """By title, `[frames, height, width]`."""


@torch.inference_mode()
def explain(network: GaitASMS, walk: Frames) -> Explanation:
    window, seen = middle(len(walk), WINDOW), dict[str, Tensor]()

    def keep(name: str, tensor: Tensor) -> None:
        seen[name] = tensor

    with (
        network.asre1.register_forward_pre_hook(lambda _, x: keep("stem", x[0])),
        network.asre1.register_forward_hook(lambda _, __, y: keep("asre", y)),
        network.asre2.register_forward_pre_hook(lambda _, x: keep("pooled", x[0])),
    ):
        tracks = network.temporal(network.spatial(torch.tensor(walk[window])[None].float()))[0]
    # The two branches lie above each other. Both show the whole body.
    branches = torch.cat(tracks.chunk(2, dim=2))
    branches = branches.repeat_interleave(network.stride, dim=1)[:, : len(walk[window])]
    maps = {
        "Edge score\nof ASRE 1": edge_score(seen["stem"])[0].amax(dim=0),
        "Edge mask\nof ASRE 1": edge_mask(seen["stem"])[0].mean(dim=0),
        "After\nASRE 1": _response(seen["asre"][0]),
        "Edge mask\nof ASRE 2": edge_mask(seen["pooled"])[0].mean(dim=0),
        "After\nMSTA": _response(branches),
    }
    return Explanation(walk[window], window.start, {name: x.numpy() for name, x in maps.items()})


def _response(features: Tensor) -> Tensor:
    """`[C, T, H, W]` to each position's distance from the usual one, which is background."""
    usual = features.flatten(1).median(dim=1).values
    return (features - usual[:, None, None, None]).square().mean(dim=0).sqrt()


def draw(explanation: Explanation, columns: int, path: Path) -> None:
    """Frames from one stride in the window's middle. Each row has its own colour scale."""
    if path.suffix.lower() not in FORMATS:
        raise ModelError(f"The picture's name must end in one of {', '.join(FORMATS)}.")
    frames, first, maps = explanation
    stride = np.arange(len(frames))[middle(len(frames), STRIDE_FRAMES)]
    shown = np.unique(stride[np.linspace(0, len(stride) - 1, columns).astype(int)])
    figure = Figure(figsize=(1.6 + 1.1 * len(shown), 1.65 * (1 + len(maps))), layout="constrained")
    rows = figure.subplots(1 + len(maps), len(shown), squeeze=False)
    extent = (-0.5, WIDTH - 0.5, HEIGHT - 0.5, -0.5)
    for axes, number in zip(rows[0], shown, strict=True):
        axes.imshow(frames[number], cmap="gray", vmin=0, vmax=1)
        axes.set_title(f"frame {first + number + 1}", fontsize=9)
    for row, values in zip(rows[1:], maps.values(), strict=True):
        low, high = float(values[shown].min()), float(values[shown].max())
        scale = Normalize(low, high if high > low else low + 1)
        for axes, number in zip(row, shown, strict=True):
            image = axes.imshow(values[number], cmap="inferno", norm=scale, extent=extent)
            axes.contour(frames[number], [0.5], colors="white", linewidths=0.4, alpha=0.6)
        if high == low:
            row[0].set_xlabel(f"none over {EDGE_LEVEL}", fontsize=9)
        figure.colorbar(image, ax=row, aspect=12, pad=0.01)
    for row, title in zip(rows, ["Silhouette", *maps], strict=True):
        row[0].set_ylabel(title)
        for axes in row:
            axes.set(xticks=[], yticks=[])
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=150)
