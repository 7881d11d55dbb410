"""GaitASMS with 8-bit convolutions, for the CPU, one window at a time.

The stem, and what lies between the ASRE stages' convolutions, stay in fp32. They are cheap, and
there LeakyReLU's negative side matters, which is smaller than a step of 8 bits.
"""

import numpy as np

from gaitid_model.export import places
from gaitid_model.export.codes import CodeGraph, Codes, Grid
from gaitid_model.export.folding import affine_of, array_of, head, leaky
from gaitid_model.export.layouts import tracks_at
from gaitid_model.export.places import Picture
from gaitid_model.export.ranges import Range, Ranges, covering
from gaitid_model.networks.blocks import ASRE, DilatedBlock
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.session import INPUT
from gaitid_model.windows import WINDOW


def build_integer_graph(network: GaitASMS, weights: bytes, ranges: Ranges) -> bytes:
    return _Builder(network, CodeGraph(weights), ranges).build()


class _Builder:
    def __init__(self, network: GaitASMS, graph: CodeGraph, ranges: Ranges) -> None:
        self._network, self._graph, self._ranges = network, graph, ranges
        self._steps, _, self._columns = tracks_at(network.stride)

    def build(self) -> bytes:
        network, graph = self._network, self._graph
        stages = [*network.fine_stages, *network.coarse_stages]
        # Each stage gives its result on the grid of the next one's input.
        grids = [Grid.over(self._ranges.before(stage)) for stage in stages]
        x = self._stem(grids[0])
        for stage, grid, next_grid in zip(stages, grids, grids[1:], strict=False):
            x = self._summed(stage, x, grid, next_grid)
            if stage is network.fine_stages[-1]:
                x = places.blocks(graph, x)
                x = x._replace(values=graph.max_pool(x.values, 4, 1))
        tracks, positions = self._stacked(stages[-1], x, grids[-1])
        peaks = self._temporal(tracks)
        parts = graph.op("Gather", graph.reshape(peaks.name, -1, 2, network.channels), positions)
        parts = graph.reshape(graph.transpose(parts, 1, 0, 2), 1, network.rows, self._columns, -1)
        parts = graph.times(graph.to_steps(parts, peaks.grid), peaks.grid.step)
        embedding = head(network, graph, parts, peaks.shift)
        return graph.finish(embedding, (network.parts, network.channels))

    def _stem(self, grid: Grid) -> Picture:
        """A matrix product of each place's 27 inputs."""
        graph, kernel = self._graph, array_of(self._network.stem.weight)
        x = places.neighbourhoods(
            graph, places.of_window(graph, INPUT), graph.constant(0, np.float32)
        )
        padded = graph.pad(graph.reshape(x.values, -1, 9, WINDOW), 2, 3, 1, 1)
        frames = (graph.slice(padded, 2, start, start + WINDOW) for start in range(3))
        inputs = graph.transpose(graph.op("Concat", *frames, axis=1), 0, 2, 1)
        matrix = graph.constant(kernel.reshape(-1, 27).T / grid.step, np.float32)
        y = graph.op("MatMul", graph.reshape(inputs, -1, 27), matrix)
        y = graph.to_codes(leaky(graph, y), grid)
        return x._replace(values=graph.reshape(y, 1, -1, WINDOW, len(kernel)))

    def _summed(self, stage: ASRE, x: Picture, grid: Grid, next_grid: Grid) -> Picture:
        graph = self._graph
        between = Grid.over(Range(*np.concatenate(self._branch_ranges(stage), axis=1)))
        x = self._branches(stage, x, grid, between)
        scale, shift = affine_of(stage.norm)
        y = leaky(graph, graph.to_steps(x.values, between))
        y = graph.times(y, between.step * np.tile(scale / next_grid.step, 2))
        y = graph.op("Add", *graph.outputs("Split", 2, y, axis=3))
        y = graph.op("Add", y, graph.constant(shift / next_grid.step, np.float32))
        return x._replace(values=graph.to_codes(y, next_grid))

    def _stacked(self, stage: ASRE, x: Picture, grid: Grid) -> tuple[Codes, str]:
        """The branches take turns along the time axis. Here a ReLU does as well as a leaky one."""
        each = Grid.over(covering(*self._branch_ranges(stage)).above_zero())
        x = self._branches(stage, x, grid, each._replace(step=np.tile(each.step, 2)))
        tracks = self._graph.reshape(x.values, 1, -1, 2 * self._steps, len(each.step))
        return Codes.on(tracks, each).affine(*affine_of(stage.norm)), x.places

    def _branch_ranges(self, stage: ASRE) -> tuple[Range, Range]:
        return self._ranges.after(stage.whole), self._ranges.after(stage.local_norm)

    def _branches(self, stage: ASRE, x: Picture, grid: Grid, result: Grid) -> Picture:
        """Both convolutions as one."""
        graph, (scale, shift) = self._graph, affine_of(stage.local_norm)
        local = array_of(stage.local.weight) * scale[:, None, None, None, None]
        kernel = np.concatenate([array_of(stage.whole.weight), local])
        kernel = kernel.reshape(*kernel.shape[:3], 9).swapaxes(2, 3)
        x = places.neighbourhoods(graph, x, graph.constant(grid.zero, np.uint8), stage.stride)
        rows, bias = Codes.on(x.values, grid), np.pad(shift, (len(shift), 0))
        y = graph.conv(rows, kernel, bias, result, strides=[9, stage.stride], pads=[0, 1, 0, 1])
        return x._replace(values=y.name)

    def _temporal(self, x: Codes) -> Codes:
        """The MSTA blocks and the maximum over time."""
        graph, ranges = self._graph, self._ranges
        blocks = [block for block in self._network.blocks if isinstance(block, DilatedBlock)]
        summed = [part for block in blocks for part in (block, block.conv2, block.shortcut)]
        grid = Grid.over(covering(*map(ranges.after, summed)))
        none = np.zeros_like(grid.step)
        for block in blocks:
            spread = {"dilations": [1, 2 * block.dilation], "pads": [0, 2 * block.dilation] * 2}
            scale, bias = affine_of(block.norm2)
            first = array_of(block.conv1.weight).swapaxes(2, 3) * scale[:, None, None, None]
            second = array_of(block.conv2.weight).swapaxes(2, 3)
            y = x.affine(*affine_of(block.norm1))
            y = graph.recode(y, Grid.over(ranges.before(block.conv1)))
            y = graph.conv(y, first, bias, Grid.over(ranges.before(block.conv2)), **spread)
            y = graph.conv(y, second, none, grid, **spread)
            if block is blocks[0]:
                x = graph.conv(x, array_of(block.get_parameter("shortcut.weight")), none, grid)
            x = graph.add(x, y)
        both = graph.reshape(x.name, 1, -1, self._steps, 2 * len(none))
        return x._replace(name=graph.max_pool(both, 1, self._steps))
