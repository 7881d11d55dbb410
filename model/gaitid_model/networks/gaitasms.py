"""GaitASMS (Sun, Long, Feng et al., 2024, doi:10.1007/s00521-024-09445-z).

Shapes are written for a width `w` of 32 (`base`) or 16 (`small`), B sequences and T frames.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

PARTS = 64
LEAK = 0.01
GEM_FLOOR = 1e-6
EDGE_LEVEL = 0.7


def edge_mask(x: Tensor) -> Tensor:
    """1 where a feature stands out from its neighbours in time; the shape of `x`."""
    span, stride, pad = (3, 1, 1), 1, (1, 0, 0)
    contrast = nn.MaxPool3d(span, stride, pad)(x) - nn.AvgPool3d(span, stride, pad)(x)
    return (torch.sigmoid(contrast) > EDGE_LEVEL).to(x.dtype)


class ASRE(nn.Module):
    """Adaptive structured representation extraction: a whole-body and an edge branch.

    The paper runs `local` on the edges and on the rest, and adds the two. The convolution is
    linear, so that equals one run on everything; `literal` keeps the paper's form.
    """

    def __init__(self, inputs: int, outputs: int, *, stack: bool, literal: bool) -> None:
        super().__init__()
        self.stack, self.literal = stack, literal
        self.whole = nn.Conv3d(inputs, outputs, 3, padding=1, bias=False)
        self.local = nn.Conv3d(inputs, outputs, 3, padding=1, bias=False)
        self.local_norm = nn.BatchNorm3d(outputs)
        self.norm = nn.BatchNorm3d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        """`[B, inputs, T, H, W]` to `[B, outputs, T, H, W]`, or twice as high if stacked."""
        if self.literal:
            edges = edge_mask(x)
            local = self.local(x * edges) + self.local(x * (1 - edges))
        else:
            local = self.local(x)
        whole = functional.leaky_relu(self.whole(x), LEAK)
        local = functional.leaky_relu(self.local_norm(local), LEAK)
        joined: Tensor = self.norm(torch.cat([whole, local], 3) if self.stack else whole + local)
        return joined


class DilatedBlock(nn.Module):
    """One block of multi-scale temporal aggregation (MSTA). It treats each position alone."""

    def __init__(self, inputs: int, outputs: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.norm1 = nn.BatchNorm2d(inputs)
        self.conv1 = self._temporal_conv(inputs, outputs)
        self.dropout = nn.Dropout(0.2)
        self.norm2 = nn.BatchNorm2d(outputs)
        self.conv2 = self._temporal_conv(outputs, outputs)
        self.shortcut = (
            nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1, bias=False)
        )

    def forward(self, x: Tensor) -> Tensor:
        """`[B, inputs, T, positions]` to `[B, outputs, T, positions]`."""
        y = self.dropout(self.conv1(functional.relu(self.norm1(x))))
        total: Tensor = self.conv2(functional.relu(self.norm2(y))) + self.shortcut(x)
        return total

    def _temporal_conv(self, inputs: int, outputs: int) -> nn.Conv2d:
        spread = self.dilation
        return nn.Conv2d(
            inputs, outputs, (3, 1), padding=(spread, 0), dilation=(spread, 1), bias=False
        )


class GaitASMS(nn.Module):
    """Silhouettes to an embedding of 64 horizontal parts."""

    def __init__(self, width: int = 32, *, literal_edges: bool = False) -> None:
        super().__init__()
        self.width, self.channels = width, 8 * width
        self.stem = nn.Conv3d(1, width, 3, padding=1, bias=False)
        self.asre1 = ASRE(width, 2 * width, stack=False, literal=literal_edges)
        self.asre2 = ASRE(2 * width, 4 * width, stack=True, literal=literal_edges)
        self.dcb1 = DilatedBlock(4 * width, self.channels, dilation=2)
        self.dcb2 = DilatedBlock(self.channels, self.channels, dilation=4)
        self.gem_p = nn.Parameter(torch.tensor([6.5]))
        self.part_fc = nn.Parameter(
            torch.randn(PARTS, self.channels, self.channels) * self.channels**-0.5
        )
        self.norm = nn.BatchNorm1d(self.channels)

    def forward(self, frames: Tensor) -> Tensor:
        """`[B, T, 64, 44]` of 0 and 1 to `[B, 64, 8w]`."""
        return self.head(self.temporal(self.spatial(frames)))

    def spatial(self, frames: Tensor) -> Tensor:
        """`[B, T, 64, 44]` to `[B, 4w, T, 64, 22]`."""
        x = self.asre1(functional.leaky_relu(self.stem(frames[:, None]), LEAK))
        pooled = functional.max_pool2d(x.flatten(2, 3), 2).unflatten(2, (x.shape[2], -1))
        features: Tensor = self.asre2(pooled)
        return features

    def temporal(self, x: Tensor) -> Tensor:
        """`[B, 4w, T, 64, 22]` to each position's maximum over time, `[B, 8w, 64, 22]`."""
        tracks = self.dcb2(self.dcb1(x.flatten(3)))
        peaks: Tensor = tracks.max(dim=2).values.unflatten(2, x.shape[3:])
        return peaks

    def head(self, x: Tensor) -> Tensor:
        """`[B, 8w, 64, 22]` to `[B, 64, 8w]`."""
        pooled = x.float().clamp(min=GEM_FLOOR).pow(self.gem_p).mean(dim=3).pow(1 / self.gem_p)
        embedding: Tensor = self.norm(torch.einsum("bip,pio->bop", pooled, self.part_fc))
        return embedding.transpose(1, 2)
