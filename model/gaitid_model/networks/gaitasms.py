"""GaitASMS (Sun, Long, Feng et al., 2024, doi:10.1007/s00521-024-09445-z).

Shapes are written for a width `w` (32 in the paper), B sequences and T frames,
at a stride of 1.
"""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitid_model.architecture import AsmsArchitecture
from gaitid_model.networks.blocks import ASRE, LEAK, DilatedBlock, PlainBlock, max_pool
from gaitid_model.networks.join import Join

PARTS = 64
GEM_FLOOR = 1e-6


class GaitASMS(nn.Module):
    """Silhouettes to an embedding of horizontal parts. Its architecture explains the options."""

    def __init__(
        self,
        width: int = 32,
        *,
        deep: bool = False,
        strips: bool = False,
        plain_temporal: bool = False,
        dilations: tuple[int, int] = (2, 4),
        stride: int = 1,
        joined: bool = False,
        literal_edges: bool = False,
    ) -> None:
        super().__init__()
        self.architecture = AsmsArchitecture(
            width=width,
            deep=deep,
            strips=strips,
            plain_temporal=plain_temporal,
            dilations=dilations,
            stride=stride,
            joined=joined,
        )
        self.width, self.channels, self.stride = width, 8 * width, stride
        self.rows = PARTS // stride
        self.parts = 1 if joined else self.rows

        def asre(inputs: int, outputs: int, *, stack: bool = False) -> ASRE:
            step = stride if stack else 1
            return ASRE(
                inputs, outputs, stack=stack, strips=strips, literal=literal_edges, stride=step
            )

        def block(inputs: int, dilation: int) -> DilatedBlock | PlainBlock:
            if plain_temporal:
                return PlainBlock(inputs, self.channels)
            return DilatedBlock(inputs, self.channels, dilation // stride)

        self.stem = nn.Conv3d(1, width, 3, padding=1, bias=False)
        self.asre1 = asre(width, 2 * width)
        self.asre1b = asre(2 * width, 2 * width) if deep else None
        self.asre2 = asre(2 * width, 4 * width, stack=not deep)
        self.asre2b = asre(4 * width, 4 * width, stack=True) if deep else None
        self.dcb1 = block(4 * width, dilations[0])
        self.dcb1b = block(self.channels, dilations[0]) if deep else None
        self.dcb2 = block(self.channels, dilations[1])
        self.gem_p = nn.Parameter(torch.tensor([6.5]))
        self.part_fc = nn.Parameter(
            torch.randn(self.rows, self.channels, self.channels) * self.channels**-0.5
        )
        self.norm = nn.BatchNorm1d(self.channels)
        self.join = Join(self.rows, self.channels) if joined else None

    @classmethod
    def of(cls, architecture: AsmsArchitecture, *, literal_edges: bool = False) -> Self:
        return cls(**architecture.model_dump(exclude={"name"}), literal_edges=literal_edges)

    def unjoined(self, stride: int = 0, *, literal_edges: bool = False) -> Self:
        """A copy without its join, at the same stride or a longer one.

        MSTA's dilations are even, so a stride leaves out positions and changes none of the others.
        """
        changes = {"joined": False, "stride": stride or self.stride}
        copy = self.of(self.architecture.model_copy(update=changes), literal_edges=literal_edges)
        state = {key: x for key, x in self.state_dict().items() if not key.startswith("join.")}
        copy.load_state_dict(state | {"part_fc": self.part_fc[:: self.rows // copy.rows]})
        return copy.train(self.training)

    def with_join(self, join: Join) -> Self:
        copy = self.of(self.architecture.model_copy(update={"joined": True}))
        copy.load_state_dict(self.state_dict() | join.state_dict(prefix="join."))
        return copy.train(self.training)

    @property
    def fine_stages(self) -> list[ASRE]:
        return [stage for stage in (self.asre1, self.asre1b) if stage is not None]

    @property
    def coarse_stages(self) -> list[ASRE]:
        return [stage for stage in (self.asre2, self.asre2b) if stage is not None]

    @property
    def blocks(self) -> list[DilatedBlock | PlainBlock]:
        return [block for block in (self.dcb1, self.dcb1b, self.dcb2) if block is not None]

    @property
    def reach(self) -> int:
        """How many frames before and after its own a time step depends on."""
        spatial = 1 + len(self.fine_stages) + len(self.coarse_stages)
        return spatial + self.stride * sum(block.reach for block in self.blocks)

    def forward(self, frames: Tensor) -> Tensor:
        """`[B, T, 64, 44]` of 0 and 1 to `[B, parts, 8w]`."""
        return self.head(self.pool(self.temporal(self.spatial(frames))))

    def spatial(self, frames: Tensor) -> Tensor:
        """`[B, T, 64, 44]` to `[B, 4w, T, 64, 22]`."""
        x = functional.leaky_relu(self.stem(frames[:, None]), LEAK)
        for stage in self.fine_stages:
            x = stage(x)
        x = max_pool(x)
        for stage in self.coarse_stages:
            x = stage(x)
        return x

    def temporal(self, x: Tensor) -> Tensor:
        """`[B, 4w, T, parts, 22]` to `[B, 8w, T, parts, 22]`."""
        tracks = x.flatten(3)
        for block in self.blocks:
            tracks = block(tracks)
        return tracks.view(*tracks.shape[:3], *x.shape[3:])

    def pool(self, x: Tensor) -> Tensor:
        """`[B, 8w, T, parts, 22]` to `[B, parts, 8w]`: the maximum over time, then GeM."""
        peaks = x.max(dim=2).values.float().clamp(min=GEM_FLOOR)
        # A row that is all at the floor would underflow in the power, and its gradient be NaN.
        top = peaks.detach().amax(dim=3)
        mean = (peaks / top[..., None]).pow(self.gem_p).mean(dim=3)
        return (top * mean.pow(1 / self.gem_p)).transpose(1, 2)

    def head(self, pooled: Tensor) -> Tensor:
        """`[B, 64, 8w]` to the same, or with a join to `[B, 1, 8w]`."""
        embedding: Tensor = self.norm(torch.einsum("bpi,pio->bop", pooled, self.part_fc))
        embedding = embedding.transpose(1, 2)
        return self.join.forward(embedding) if self.join else embedding
