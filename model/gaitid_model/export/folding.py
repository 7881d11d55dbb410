"""GaitASMS as a graph for inference: no edge mask, and BatchNorm moved into the convolutions.

LeakyReLU, ReLU and max commute with a positive scale, so the size of a norm's scale always folds.
Its sign, where one is negative, stays as a multiplication.
"""

import numpy as np
from torch import Tensor, nn

from gaitid_model.arrays import HEIGHT, WIDTH, Floats
from gaitid_model.export.graph import Graph
from gaitid_model.export.layouts import POOLED, Layout, Size
from gaitid_model.networks.blocks import ASRE, LEAK, DilatedBlock, PlainBlock
from gaitid_model.networks.gaitasms import GEM_FLOOR, GaitASMS
from gaitid_model.networks.join import LEAST_LENGTH, LENGTH_POWER, Join
from gaitid_model.session import INPUT
from gaitid_model.windows import WINDOW

# Adding more than this to an activation would cost it too many of its fp16 digits.
MAX_SHIFT = 64

Norm = nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d


def build_graph(network: GaitASMS, graph: Layout) -> bytes:
    x, shift = _spatial(network, graph)
    x, shift = _temporal(network, graph, x, shift)
    parts = graph.cast(graph.to_parts(x, network.channels, network.stride), np.float32)
    return graph.finish(head(network, graph, parts, shift), (network.parts, network.channels))


def _spatial(network: GaitASMS, graph: Layout) -> tuple[str, Floats]:
    """The stem and the ASRE stages, as tracks and a shift that is yet to be added to them."""
    x = leaky(graph, graph.stem(INPUT, graph.weight("stem.weight")))
    size: Size = (HEIGHT, WIDTH)
    for name, stage in network.named_children():
        if not isinstance(stage, ASRE):
            continue
        scale, shift = affine_of(stage.norm)
        x = graph.affine(_asre(graph, name, stage, x, size), _sign(scale))
        if stage is network.fine_stages[-1]:
            x, size = graph.max_pool(x, (2, 2)), POOLED
        if not stage.stack:
            x = graph.affine(x, shift=shift)
    return x, shift


def _asre(graph: Layout, name: str, stage: ASRE, x: str, size: Size) -> str:
    """A stage but for its last norm's sign and shift: pictures, or tracks if it stacks them."""
    whole, local, bias = _branches(graph, name, stage)
    channels = stage.whole.in_channels
    if stage.stack and not stage.strips:
        # One convolution computes both branches, which saves stacking them.
        kernel, bias = graph.op("Concat", whole, local, axis=0), np.pad(bias, (len(bias), 0))
        both = leaky(graph, graph.conv3d(x, channels, size, kernel, bias, stage.stride))
        return graph.to_tracks(both, stage.whole.out_channels, stage.stride)
    local_conv = graph.strip_conv3d if stage.strips else graph.conv3d
    branches = (
        leaky(graph, graph.conv3d(x, channels, size, whole, None)),
        leaky(graph, local_conv(x, channels, size, local, bias)),
    )
    if stage.stack:
        both = graph.op("Concat", *branches, axis=graph.channel_axis)
        return graph.to_tracks(both, stage.whole.out_channels, stage.stride)
    return graph.op("Add", *branches)


def _temporal(network: GaitASMS, graph: Layout, x: str, shift: Floats) -> tuple[str, Floats]:
    """The MSTA blocks and the maximum over time; again the shift is yet to be added."""
    for name, block in network.named_children():
        if isinstance(block, PlainBlock):
            scale, bias = affine_of(block.norm)
            kernel = _scaled(graph, f"{name}.conv.weight", scale[:, None, None, None])
            x = graph.conv(graph.affine(x, shift=shift), kernel, bias, pads=[1, 0] * 2)
            x, shift = graph.op("Relu", x), np.zeros_like(bias)
        elif isinstance(block, DilatedBlock):
            shortcut, remaining = x, shift
            if block is network.dcb1:
                shortcut, remaining = _first_shortcut(network, graph, x, shift)
            x, shift = graph.op("Add", _residual(graph, name, block, x, shift), shortcut), remaining
    return graph.max_pool(x, (WINDOW // network.stride, 1)), shift


def _first_shortcut(network: GaitASMS, graph: Layout, x: str, shift: Floats) -> tuple[str, Floats]:
    """Its bias is free, so let it carry the shift of the next block's first norm."""
    first, second = network.blocks[:2]
    assert isinstance(second, DilatedBlock)
    _, slope, wanted = _before_relu(second.norm1, np.zeros(network.channels, np.float32))
    carried = np.where(slope == 1, wanted, np.float32(0))
    bias = array_of(first.get_parameter("shortcut.weight"))[:, :, 0, 0] @ shift + carried
    return graph.conv(x, graph.weight("dcb1.shortcut.weight"), bias), -carried


def head(network: GaitASMS, graph: Graph, x: str, shift: Floats) -> str:
    """From `[B, rows, columns, C]`, in fp32: GeM, the parts' matrices, the norm and any join."""

    def apply(kind: str, x: str, value: Floats | float) -> str:
        return graph.op(kind, x, graph.constant(value, np.float32))

    power = network.gem_p.item()
    x = apply("Pow", apply("Max", apply("Add", x, shift), GEM_FLOOR), power)
    x = apply("Pow", graph.op("ReduceMean", x, axes=[2], keepdims=0), 1 / power)
    scale, bias = affine_of(network.norm)
    matrices = apply("Mul", graph.weight("part_fc"), scale)
    if network.join:
        matrices = graph.op("MatMul", matrices, graph.weight("join.reduce"))
        bias = bias @ array_of(network.join.reduce)
    x = graph.op("MatMul", graph.transpose(x, 1, 0, 2), matrices)
    x = apply("Add", graph.transpose(x, 1, 0, 2), bias)
    return _joined(network.join, graph, x) if network.join else x


def _joined(join: Join, graph: Graph, reduced: str) -> str:
    mix = graph.reshape(graph.weight("join.mix"), -1, len(join.bias))
    x = graph.op("MatMul", graph.reshape(reduced, 0, 1, -1), mix)
    x = graph.op("Add", x, graph.constant(array_of(join.bias), np.float32))
    least, power = (graph.constant(value, np.float32) for value in (LEAST_LENGTH, -LENGTH_POWER))
    length = graph.op("Max", graph.op("ReduceL2", x, axes=[2]), least)
    return graph.op("Mul", x, graph.op("Pow", length, power))


def _branches(graph: Layout, name: str, stage: ASRE) -> tuple[str, str, Floats]:
    """An ASRE stage's two kernels and the edge branch's bias, with both norms' scales in them."""
    size = np.abs(affine_of(stage.norm)[0])
    scale, shift = affine_of(stage.local_norm)
    whole = _scaled(graph, f"{name}.whole.weight", size[:, None, None, None, None])
    local = _scaled(graph, f"{name}.local.weight", (size * scale)[:, None, None, None, None])
    return whole, local, size * shift


def _residual(graph: Layout, name: str, block: DilatedBlock, x: str, shift: Floats) -> str:
    """What a block adds to its shortcut, for an input of `x + shift`."""
    size, slope, offset = _before_relu(block.norm1, shift)
    scale, bias = affine_of(block.norm2)
    spread = {"dilations": [block.dilation, 1], "pads": [block.dilation, 0] * 2}
    kernel = _scaled(graph, f"{name}.conv1.weight", scale[:, None, None, None], size[:, None, None])
    x = graph.op("Relu", graph.affine(x, slope, offset))
    x = graph.op("Relu", graph.conv(x, kernel, bias, **spread))
    return graph.conv(x, graph.weight(f"{name}.conv2.weight"), None, **spread)


def _before_relu(norm: Norm, shift: Floats) -> tuple[Floats, Floats, Floats]:
    """`relu(norm(x + shift))` as `size · relu(slope · x + offset)`; the slope is mostly 1."""
    scale, bias = affine_of(norm)
    size = np.maximum(np.abs(scale), np.abs(bias) / MAX_SHIFT).clip(min=1e-12)
    slope = scale / size
    return size, slope, slope * shift + bias / size


def leaky(graph: Graph, x: str) -> str:
    return graph.op("LeakyRelu", x, alpha=LEAK)


def _scaled(graph: Layout, name: str, *factors: Floats) -> str:
    kernel = graph.weight(name)
    for factor in factors:
        kernel = graph.op("Mul", kernel, graph.constant(factor, np.float32))
    return kernel


def affine_of(norm: Norm) -> tuple[Floats, Floats]:
    """A BatchNorm at inference, as each channel's scale and shift."""
    scale = array_of(norm.weight) / np.sqrt(array_of(norm.get_buffer("running_var")) + norm.eps)
    return scale, array_of(norm.bias) - scale * array_of(norm.get_buffer("running_mean"))


def _sign(scale: Floats) -> Floats:
    return np.where(scale < 0, np.float32(-1), np.float32(1))


def array_of(tensor: Tensor) -> Floats:
    return tensor.detach().numpy()
