"""The network with each horizontal band of the body taken from a different clip.

A part is a row, and sees only the few rows of the picture around it; the losses treat each part
alone. So each band can train on clips of its own, and a step sees several times the clips for
about the same work. All bands are in every step, so the norms' statistics are the whole body's.
"""

import torch
from torch import Tensor
from torch.nn import functional

from gaitid_model.arrays import HEIGHT
from gaitid_model.networks.blocks import ASRE, LEAK, max_pool
from gaitid_model.networks.gaitasms import PARTS, GaitASMS


def for_each_part(values: Tensor, parts: int = PARTS) -> Tensor:
    """`[N, bands]` to `[N, parts]`. Each row of the body is a part in both of ASRE's branches."""
    if values.shape[1] == 1:
        return values.expand(-1, parts)
    return values[:, None, :, None].expand(-1, 2, -1, parts // 2 // values.shape[1]).flatten(1)


def pooled_bands(network: GaitASMS, clips: Tensor) -> Tensor:
    """`[B, bands, T, 64, 44]` to `[B, 64, 8w]`: what `network.pool` gives each clip's band."""
    count, bands = clips.shape[:2]
    if bands == 1:
        return network.pool(network.temporal(network.spatial(clips[:, 0])))
    fine, coarse = network.fine_stages, network.coarse_stages
    # Each convolution uses up a row above the band and a row below it.
    height, margin = HEIGHT // bands, 1 + len(fine) + 2 * len(coarse)
    padded = functional.pad(clips, (0, 0, margin, margin))
    crops = [padded[:, n, :, n * height : (n + 1) * height + 2 * margin] for n in range(bands)]
    x = _stem(network, torch.stack(crops, dim=1).flatten(0, 1))
    tops = torch.arange(0, HEIGHT, height, device=x.device).repeat(count)
    held = tops[:, None] + torch.arange(1 - margin, height + margin - 1, device=x.device)
    for stage in fine:
        x, held = _stage(stage, x, held), held[:, 1:-1]
    x, held = max_pool(x), held[:, ::2]
    for stage in coarse:
        x, held = _stage(stage, x, held), held[:, 1:-1]
    pooled = network.pool(network.temporal(x))
    return pooled.reshape(count, bands, 2, -1, network.channels).transpose(1, 2).flatten(1, 3)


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
    x = (x.movedim(1, 4) * inside[:, None, :, None, None]).contiguous().movedim(4, 1)
    kernel = torch.cat([stage.whole.weight, stage.local.weight])
    # Split with the channels last, or the compiler lays the gradient out the other way.
    both = functional.conv3d(x, kernel, padding=(1, 0, 1)).movedim(1, 4)
    return stage.join(*(branch.movedim(4, 1) for branch in both.chunk(2, dim=4)))
