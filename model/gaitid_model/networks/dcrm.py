"""The two-branch network, DCRM, of Shan, Yu and Gao's *Human Identification Based on Gait
Representation and Analysis*.

Shapes are written for a width `w` and B gait energy images (GEIs).
"""

import torch
from torch import Tensor, nn

from gaitid_model.architecture import DcrmArchitecture
from gaitid_model.networks.bcgr import MAPS, bcgr

PARTS = 16
# So few pictures' equations stay in a CPU's cache.
SOLVED_AT_ONCE = 8


class DCRM(nn.Module):
    """A GEI to an embedding of 16 horizontal parts, which is the layer before the softmax."""

    parts = PARTS

    def __init__(self, architecture: DcrmArchitecture) -> None:
        super().__init__()
        self.architecture, width = architecture, architecture.width
        self.channels = 2 * width
        self.stem = _layer(MAPS if architecture.bcgr else 1, width, 3, stride=2)
        self.plain = self.dilated = None
        if architecture.branches != "dilated":
            self.plain = nn.Sequential(*(_layer(width, width, size) for size in (3, 5, 7)))
        if architecture.branches != "plain":
            self.dilated = nn.Sequential(*(_layer(width, width, 3, step) for step in (1, 2, 5)))
        self.fuse = _layer(width * (1 + (architecture.branches == "both")), 4 * width, 1)
        self.part_fc = nn.Parameter(
            torch.randn(PARTS, 8 * width, self.channels) * (8 * width) ** -0.5
        )
        self.norm = nn.BatchNorm1d(PARTS * self.channels)

    def forward(self, geis: Tensor) -> Tensor:
        """`[B, 64, 44]` from 0 to 1, to `[B, 16, 2w]`."""
        return self.head(self.pooled(geis))

    def pooled(self, geis: Tensor) -> Tensor:
        """`[B, 64, 44]` to `[B, 16, 8w]`: the maximum and the mean of each strip of two rows."""
        x = self.stem(self.maps(geis))
        branches = [] if self.plain is None else [self.plain(x)]
        branches += [] if self.dilated is None else [x + self.dilated(x)]
        strips = self.fuse(torch.cat(branches, dim=1)).permute(0, 2, 3, 1)
        strips = strips.unflatten(1, (PARTS, -1)).flatten(2, 3)
        return torch.cat([strips.max(dim=2).values, strips.mean(dim=2)], dim=2).float()

    def maps(self, geis: Tensor) -> Tensor:
        """`[B, 64, 44]` to `[B, 52, 64, 44]`."""
        if not self.architecture.bcgr:
            return geis[:, None]
        shares = [geis] if geis.is_cuda else geis.split(SOLVED_AT_ONCE)
        return torch.cat([bcgr(some).contiguous() for some in shares]).permute(0, 3, 1, 2)

    def head(self, pooled: Tensor) -> Tensor:
        """`[B, 16, 8w]` to `[B, 16, 2w]`."""
        parts = (pooled.transpose(0, 1) @ self.part_fc).transpose(0, 1)
        embedding: Tensor = self.norm(parts.flatten(1))
        return embedding.view(-1, PARTS, self.channels)


def _layer(inputs: int, outputs: int, size: int, dilation: int = 1, stride: int = 1) -> nn.Module:
    padding = dilation * (size // 2)
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
