"""The network on some horizontal bands of the body only.

A part is a row, and sees only the few rows of the picture around it. So a step that trains a
quarter of the parts need compute only half of the fine stages and a quarter of all the others.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gaitid_model.arrays import HEIGHT, Integers
from gaitid_model.networks.blocks import ASRE, LEAK, max_pool
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.training.recipe import ROWS, Batch


def choose_rows(random: np.random.Generator, batch: Batch) -> Integers:
    """`[bands, band_rows]`, spread so that the norms' statistics cover the whole body."""
    places = ROWS // (batch.bands * batch.band_rows)
    chosen = places * np.arange(batch.bands) + random.integers(places, size=batch.bands)
    return batch.band_rows * chosen[:, None] + np.arange(batch.band_rows)


def parts_of(rows: Tensor) -> Tensor:
    """Each row is a part of the whole-body branch and a part of the edge branch."""
    return torch.cat([rows, rows + ROWS], dim=1).flatten()


def pooled_bands(network: GaitASMS, clips: Tensor, rows: Tensor) -> Tensor:
    """`[B, T, 64, 44]` to what `network.pool` gives for `parts_of(rows)`, `[B, parts, 8w]`."""
    fine, coarse = network.fine_stages, network.coarse_stages
    # Each convolution uses up a row above the band and a row below it.
    margin = 1 + len(fine) + 2 * len(coarse)
    span = torch.arange(-margin, 2 * rows.shape[1] + margin, device=rows.device)
    held = (2 * rows[:, :1] + span).repeat(len(clips), 1)
    padded = functional.pad(clips, (0, 0, margin, margin))
    x = _stem(network, padded[:, :, held[: len(rows)] + margin].transpose(1, 2).flatten(0, 1))
    held = held[:, 1:-1]
    for stage in fine:
        x, held = _stage(stage, x, held), held[:, 1:-1]
    x, held = max_pool(x), held[:, ::2]
    for stage in coarse:
        x, held = _stage(stage, x, held), held[:, 1:-1]
    return network.pool(network.temporal(x)).reshape(len(clips), -1, network.channels)


def _stem(network: GaitASMS, bands: Tensor) -> Tensor:
    # cuDNN is slow on one input channel; three frames padded to eight suit the tensor cores.
    neighbours = functional.pad(bands, (0, 0, 0, 0, 1, 1)).unfold(1, 3, 1).flatten(0, 1)
    pictures = functional.pad(neighbours, (0, 5)).permute(0, 3, 1, 2)
    kernel = functional.pad(network.stem.weight[:, 0], (0, 0, 0, 0, 0, 5))
    x = functional.conv2d(pictures, kernel, padding=(0, 1)).unflatten(0, bands.shape[:2])
    return functional.leaky_relu(x.transpose(1, 2), LEAK)


def _stage(stage: ASRE, x: Tensor, held: Tensor) -> Tensor:
    """`held` gives the picture's row for each of `x`'s; those beyond its edge are the padding."""
    inside = (held >= 0) & (held < HEIGHT)
    x = (x * inside[:, None, None, :, None]).contiguous(memory_format=torch.channels_last_3d)
    kernel = torch.cat([stage.whole.weight, stage.local.weight])
    return stage.join(*functional.conv3d(x, kernel, padding=(1, 0, 1)).chunk(2, dim=1))
