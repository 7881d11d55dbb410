"""A last stage that makes one short vector of GaitASMS's parts. `training.joining` fits it."""

import torch
from torch import Tensor, nn

DIRECTIONS = 32
# A vector is divided by this power of its length. At 0, noisy walks are far from everybody. At 1,
# what another camera adds to every walk brings all its people together.
LENGTH_POWER = 0.6
LEAST_LENGTH = 1e-6


class Join(nn.Module):
    """Keeps a few directions of each part, and mixes those of all parts."""

    def __init__(self, parts: int, channels: int) -> None:
        super().__init__()
        kept = min(DIRECTIONS, channels)
        self.reduce = nn.Parameter(torch.randn(parts, channels, kept) * channels**-0.5)
        self.mix = nn.Parameter(torch.randn(parts, kept, channels) * (parts * kept) ** -0.5)
        self.bias = nn.Parameter(torch.zeros(channels))

    def forward(self, parts: Tensor) -> Tensor:
        """`[B, parts, channels]` to `[B, 1, channels]`."""
        reduced = torch.einsum("bpc,pck->bpk", parts, self.reduce)
        x = torch.einsum("bpk,pko->bo", reduced, self.mix) + self.bias
        length: Tensor = x.norm(dim=1, keepdim=True).clamp(min=LEAST_LENGTH)
        return (x * length.pow(-LENGTH_POWER))[:, None]
