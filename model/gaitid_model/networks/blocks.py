"""The stages of GaitASMS, and those that its ablations put in their place."""

import torch
from torch import Tensor, nn
from torch.nn import functional

LEAK = 0.01
EDGE_LEVEL = 0.7
STRIPS = 8


def max_pool(x: Tensor) -> Tensor:
    """`[B, C, T, H, W]` to `[B, C, T, H/2, W/2]`."""
    pooled = functional.max_pool2d(x.flatten(2, 3), 2)
    return pooled.view(*x.shape[:3], -1, pooled.shape[3])


def edge_score(x: Tensor) -> Tensor:
    """How far a feature stands out from its neighbours in time, from 0.5 to 1."""
    span, stride, pad = (3, 1, 1), 1, (1, 0, 0)
    contrast = nn.MaxPool3d(span, stride, pad)(x) - nn.AvgPool3d(span, stride, pad)(x)
    return torch.sigmoid(contrast)


def edge_mask(x: Tensor) -> Tensor:
    """1 at the edges and 0 elsewhere; the shape of `x`."""
    return (edge_score(x) > EDGE_LEVEL).to(x.dtype)


class ASRE(nn.Module):
    """Adaptive structured representation extraction: a whole-body and an edge branch.

    The paper runs `local` on the edges and on the rest, and adds the two. The convolution is
    linear, so that equals one run on everything; `literal` keeps the paper's form. With `strips`,
    it runs on each of eight horizontal strips alone.
    """

    def __init__(
        self, inputs: int, outputs: int, *, stack: bool, strips: bool, literal: bool, stride: int
    ) -> None:
        super().__init__()
        self.stack, self.strips, self.literal, self.stride = stack, strips, literal, stride
        self.whole = nn.Conv3d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.local = nn.Conv3d(inputs, outputs, 3, stride, padding=1, bias=False)
        self.local_norm = nn.BatchNorm3d(outputs)
        self.norm = nn.BatchNorm3d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        """`[B, inputs, T, H, W]` to `[B, outputs, T, H, W]` ÷ stride; twice as high if stacked."""
        if self.strips:
            local = torch.cat([self.local(strip) for strip in x.chunk(STRIPS, dim=3)], dim=3)
        elif self.literal:
            edges = edge_mask(x)
            local = self.local(x * edges) + self.local(x * (1 - edges))
        else:
            local = self.local(x)
        return self.join(self.whole(x), local)

    def join(self, whole: Tensor, local: Tensor) -> Tensor:
        """All that follows the two convolutions."""
        whole = functional.leaky_relu(whole, LEAK)
        local = functional.leaky_relu(self.local_norm(local), LEAK)
        joined: Tensor = self.norm(torch.cat([whole, local], 3) if self.stack else whole + local)
        return joined


class DilatedBlock(nn.Module):
    """One block of multi-scale temporal aggregation (MSTA). It treats each position alone."""

    def __init__(self, inputs: int, outputs: int, dilation: int) -> None:
        super().__init__()
        self.dilation, self.reach = dilation, 2 * dilation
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


class PlainBlock(nn.Module):
    """One convolution over three neighbouring frames, with no dilation and no shortcut."""

    reach = 1

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, (3, 1), padding=(1, 0), bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        """`[B, inputs, T, positions]` to `[B, outputs, T, positions]`."""
        return functional.relu(self.norm(self.conv(x)))
