"""Tensors of 8-bit codes with their channels last, and ONNX Runtime's operators on them."""

from typing import Any, NamedTuple, Self

import numpy as np

from gaitid_model.arrays import Floats
from gaitid_model.export.graph import RUNTIME, Graph
from gaitid_model.export.ranges import Range

TOP = 255
# Also for the sum of two neighbouring channels' weights. Without VNNI, x86 adds their products in
# 16 bits, which hold 255 × 128 but no more; rounding may add 1.
MAX_WEIGHT = 127
MAX_BIAS = 2**30
TINY = 1e-12


class Grid(NamedTuple):
    """A channel's value is `step · (code − zero)`."""

    step: Floats
    zero: int

    @classmethod
    def over(cls, span: Range) -> Self:
        """With the zero at which the channels' steps are finest."""
        below, above = np.maximum(-span.low, 0), np.maximum(span.high, TINY)
        if not below.any():
            return cls((above / TOP).astype(np.float32), 0)
        zeros = np.arange(1, TOP, dtype=np.float32)[:, None]
        steps = np.maximum(below / zeros, above / (TOP - zeros))
        best = int(np.log(steps).sum(axis=1).argmin())
        return cls(steps[best], best + 1)


class Codes(NamedTuple):
    name: str
    grid: Grid
    shift: Floats
    """Yet to be added. With it, and steps of any sign, a BatchNorm costs nothing."""

    @classmethod
    def on(cls, name: str, grid: Grid) -> Self:
        return cls(name, grid, np.zeros_like(grid.step))

    def affine(self, scale: Floats, shift: Floats) -> "Codes":
        grid = self.grid._replace(step=self.grid.step * scale)
        return Codes(self.name, grid, self.shift * scale + shift)


class CodeGraph(Graph):
    """An operator knows one scale for a whole tensor. That is 1, and the steps go into kernels."""

    def conv(self, x: Codes, kernel: Floats, bias: Floats, grid: Grid, **attributes: Any) -> Codes:
        """A `grid` whose zero is 0 is also a ReLU. Padding is right only if `x` has no shift."""
        bias = (bias + kernel.sum(axis=(2, 3)) @ x.shift) / grid.step
        kernel = kernel * x.grid.step[:, None, None] / grid.step[:, None, None, None]
        sizes = np.concatenate([kernel, kernel[:, ::2] + kernel[:, 1::2]], axis=1)
        return self._conv(x, kernel, np.abs(sizes).max(axis=(1, 2, 3)), bias, grid, **attributes)

    def recode(self, x: Codes, grid: Grid) -> Codes:
        """The same values on another grid, with no shift."""
        ratio, bias = x.grid.step / grid.step, x.shift / grid.step
        kernel = ratio[:, None, None, None]
        return self._conv(x, kernel, np.abs(ratio), bias, grid, group=len(kernel))

    def add(self, a: Codes, b: Codes) -> Codes:
        """Of two on one grid, which must hold their sum too."""
        point = self._point(a.grid)
        name = self.op("QLinearAdd", a.name, *point, b.name, *point, *point, domain=RUNTIME)
        return Codes(name, a.grid, a.shift + b.shift)

    def max_pool(self, x: str, *size: int) -> str:
        return self.op("NhwcMaxPool", x, kernel_shape=size, strides=size, domain=RUNTIME)

    def to_codes(self, steps: str, grid: Grid) -> str:
        """From fp32 values that are divided by the grid's steps."""
        return self.op("QuantizeLinear", steps, *self._point(grid))

    def to_steps(self, codes: str, grid: Grid) -> str:
        return self.op("DequantizeLinear", codes, *self._point(grid))

    def times(self, x: str, factors: Floats) -> str:
        return self.op("Mul", x, self.constant(factors, np.float32))

    def _conv(
        self, x: Codes, kernel: Floats, largest: Floats, bias: Floats, grid: Grid, **attributes: Any
    ) -> Codes:
        scale = np.maximum(largest / MAX_WEIGHT, np.abs(bias) / MAX_BIAS).clip(min=TINY)
        name = self.op(
            "QLinearConv",
            *(x.name, *self._point(x.grid)),
            self.constant(np.round(kernel / scale[:, None, None, None]), np.int8),
            *(self.constant(scale, np.float32), self.constant(0, np.int8), *self._point(grid)),
            self.constant(np.round(bias / scale), np.int32),
            domain=RUNTIME,
            channels_last=1,
            **attributes,
        )
        return Codes.on(name, grid)

    def _point(self, grid: Grid) -> tuple[str, str]:
        return self.constant(1, np.float32), self.constant(grid.zero, np.uint8)
