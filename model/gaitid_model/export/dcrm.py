"""DCRM as a graph for inference, in fp32 on either device.

BCGR uses no convolution or matrix product: a GPU rounds those to TF32, which its equations cannot
bear. It works on whole rows of them, since each operation has a fixed cost.
"""

from itertools import product

import numpy as np
from onnx import TensorProto
from torch import nn

from gaitid_model.arrays import HEIGHT, WIDTH
from gaitid_model.export.folding import affine_of
from gaitid_model.export.graph import Graph
from gaitid_model.networks.bcgr import PATCH, RADII, REACH, RIDGE, ring
from gaitid_model.networks.dcrm import DCRM, PARTS
from gaitid_model.session import INPUT

LAGS = list(product(range(-2, 3), range(-2, 3)))
MARGIN = REACH + 3


def build_dcrm_graph(network: DCRM, weights: bytes) -> bytes:
    graph = _Builder(network, weights)
    x = graph.reshape(INPUT, -1, 1, HEIGHT, WIDTH)
    x = graph.layers(graph.bcgr(x) if network.architecture.bcgr else x, "stem")
    branches = []
    if network.plain is not None:
        branches.append(graph.layers(x, "plain.0", "plain.1", "plain.2"))
    if network.dilated is not None:
        dilated = graph.layers(x, "dilated.0", "dilated.1", "dilated.2")
        branches.append(graph.op("Add", x, dilated))
    strips = graph.reshape(graph.layers(graph.join(branches), "fuse"), 0, 0, PARTS, -1)
    pooled = [graph.op(kind, strips, axes=[3], keepdims=0) for kind in ("ReduceMax", "ReduceMean")]
    x = graph.op("MatMul", graph.transpose(graph.join(pooled), 2, 0, 1), graph.weight("part_fc"))
    scale, shift = (graph.floats(a.reshape(PARTS, -1)) for a in affine_of(network.norm))
    x = graph.op("Add", graph.op("Mul", graph.transpose(x, 1, 0, 2), scale), shift)
    return graph.finish(x, (PARTS, network.channels))


class _Builder(Graph):
    input_type, input_shape = TensorProto.FLOAT, (HEIGHT, WIDTH)

    def __init__(self, network: DCRM, weights: bytes) -> None:
        super().__init__(weights)
        self._network = network

    def layers(self, x: str, *names: str) -> str:
        for name in names:
            conv, norm, _ = self._network.get_submodule(name).children()
            assert isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
            scale, shift = affine_of(norm)
            scales = self.floats(scale[:, None, None, None])
            kernel = self.op("Mul", self.weight(f"{name}.0.weight"), scales)
            spread = {"strides": conv.stride, "dilations": conv.dilation, "pads": conv.padding * 2}
            x = self.op("Relu", self.op("Conv", x, kernel, self.floats(shift), **spread))
        return x

    def bcgr(self, gei: str) -> str:
        """`[B, 1, 64, 44]` to `[B, 52, 64, 44]`."""
        padded = self.op("Pad", gei, self.constant([0, 0, MARGIN, MARGIN] * 2))
        products = self.op("Mul", self._shifts(padded, [(0, 0)], 2), self._shifts(padded, LAGS, 2))
        patch = self._shifts(padded, PATCH, MARGIN)
        inner, maps = self._shifts(products, [(0, 0)], REACH), [gei]
        ridge = self.floats(np.reshape([RIDGE * (lag == (0, 0)) for lag in LAGS], (-1, 1, 1)))
        for radius in RADII:
            side = 2 * radius + 1
            near = self._shifts(products, [(0, 0)], REACH - radius)
            mean = self.op("AveragePool", near, kernel_shape=[side, side])
            box = self.op("Mul", mean, self.floats(side**2))
            sums, inner = self.op("Add", self.op("Sub", box, inner), ridge), box
            solution = self._solve(sums, patch)
            neighbours = self._shifts(padded, ring(radius), MARGIN - 1)
            terms = (
                self.op("Mul", self.slice(solution, 1, n, n + 1), self._shifts(neighbours, [at], 1))
                for n, at in enumerate(PATCH)
            )
            squares = self._sum(self.op("Mul", solution, solution))
            residual = self.op("Mul", self.op("Sqrt", squares), self.floats(RIDGE))
            maps += [self.op("Sum", *terms), residual]
        return self.join(maps)

    def _solve(self, sums: str, patch: str) -> str:
        """From a ring's sums at each lag, `[B, 25, 66, 46]`, to `z`, `[B, 9, 64, 44]`."""
        rows, end = [], len(PATCH) + 1
        for n, (down, right) in enumerate(PATCH):
            lags = self.constant([LAGS.index((y - down, x - right)) for y, x in PATCH])
            row = self._shifts(self.op("Gather", sums, lags, axis=1), [(down, right)], 1)
            rows.append(self.join([row, self.slice(patch, 1, n, n + 1)]))
        scaled = []
        while rows:
            first = rows.pop(0)
            rest = self.slice(first, 1, 1, end)
            scaled.append(self.op("Div", rest, self.slice(first, 1, 0, 1)))
            rows = [
                self.op(
                    "Sub",
                    self.slice(row, 1, 1, end),
                    self.op("Mul", self.slice(row, 1, 0, 1), scaled[-1]),
                )
                for row in rows
            ]
        solution = scaled.pop()
        for row in reversed(scaled):
            known = self._sum(self.op("Mul", self.slice(row, 1, 0, -1), solution))
            solution = self.join([self.op("Sub", self.slice(row, 1, -1, end), known), solution])
        return solution

    def _shifts(self, x: str, offsets: list[tuple[int, int]], margin: int) -> str:
        """`x` without its margin, as seen from each offset, side by side."""

        def shifted(offset: tuple[int, int]) -> str:
            starts = [margin + step for step in offset]
            ends = [step - margin or 2**31 for step in offset]
            return self.op("Slice", x, *map(self.constant, (starts, ends, [2, 3])))

        return self.join(list(map(shifted, offsets)))

    def _sum(self, x: str) -> str:
        return self.op("ReduceSum", x, self.constant([1]))

    def join(self, values: list[str]) -> str:
        return values[0] if len(values) == 1 else self.op("Concat", *values, axis=1)

    def floats(self, value: float | np.ndarray) -> str:
        return self.constant(value, np.float32)
