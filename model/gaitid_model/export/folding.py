"""GaitASMS as a graph for inference: no edge mask, and BatchNorm moved into the convolutions.

LeakyReLU, ReLU and max commute with a positive scale, so the size of a norm's scale always folds.
Its sign, where one is negative, stays as a multiplication.
"""

import numpy as np
from torch import Tensor, nn

from gaitid_model.arrays import HEIGHT, WIDTH, Floats
from gaitid_model.export.layouts import POOLED, Layout
from gaitid_model.networks.gaitasms import ASRE, GEM_FLOOR, LEAK, PARTS, DilatedBlock, GaitASMS
from gaitid_model.session import INPUT
from gaitid_model.windows import WINDOW

# Adding more than this to an activation would cost it too many of its fp16 digits.
MAX_SHIFT = 64

Norm = nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d


def build_graph(network: GaitASMS, graph: Layout) -> bytes:
    x, shift = _spatial(network, graph)
    x, shift = _temporal(network, graph, x, shift)
    return graph.finish(_head(network, graph, x, shift), (PARTS, network.channels))


def _spatial(network: GaitASMS, graph: Layout) -> tuple[str, Floats]:
    """The stem and both ASRE stages, as tracks and a shift that is yet to be added to them."""
    width, size = network.width, (HEIGHT, WIDTH)

    def leaky(x: str) -> str:
        return graph.op("LeakyRelu", x, alpha=LEAK)

    x = leaky(graph.stem(INPUT, graph.weight("stem.weight")))

    whole, local, bias = _branches(graph, "asre1", network.asre1)
    scale, shift = _affine(network.asre1.norm)
    x = graph.op(
        "Add",
        leaky(graph.conv3d(x, width, size, whole, None)),
        leaky(graph.conv3d(x, width, size, local, bias)),
    )
    x = graph.affine(graph.max_pool(graph.affine(x, _sign(scale)), (2, 2)), shift=shift)

    # One convolution computes both branches, which saves stacking them.
    whole, local, bias = _branches(graph, "asre2", network.asre2)
    scale, shift = _affine(network.asre2.norm)
    kernel = graph.op("Concat", whole, local, axis=0)
    x = graph.conv3d(x, 2 * width, POOLED, kernel, np.concatenate([np.zeros_like(bias), bias]))
    return graph.affine(graph.to_tracks(leaky(x), 4 * width), _sign(scale)), shift


def _temporal(network: GaitASMS, graph: Layout, x: str, shift: Floats) -> tuple[str, Floats]:
    """Both MSTA blocks and the maximum over time; again the shift is yet to be added."""
    first, second = network.dcb1, network.dcb2
    # The shortcut's bias is free, so let it carry the shift of the second block's first norm.
    _, slope, wanted = _before_relu(second.norm1, np.zeros(network.channels, np.float32))
    carried = np.where(slope == 1, wanted, np.float32(0))
    bias = _array(first.get_parameter("shortcut.weight"))[:, :, 0, 0] @ shift + carried
    shortcut = graph.conv(x, graph.weight("dcb1.shortcut.weight"), bias)
    x = graph.op("Add", _residual(graph, "dcb1", first, x, shift), shortcut)
    x = graph.op("Add", _residual(graph, "dcb2", second, x, -carried), x)
    return graph.max_pool(x, (WINDOW, 1)), -carried


def _head(network: GaitASMS, graph: Layout, x: str, shift: Floats) -> str:
    """GeM over the width, each part's matrix and the last norm, all in fp32."""

    def apply(kind: str, x: str, value: Floats | float) -> str:
        return graph.op(kind, x, graph.constant(value, np.float32))

    power = network.gem_p.item()
    x = graph.cast(graph.to_parts(x, network.channels), np.float32)
    x = apply("Pow", apply("Max", apply("Add", x, shift), GEM_FLOOR), power)
    x = apply("Pow", graph.op("ReduceMean", x, axes=[2], keepdims=0), 1 / power)
    scale, bias = _affine(network.norm)
    x = graph.op(
        "MatMul", graph.transpose(x, 1, 0, 2), apply("Mul", graph.weight("part_fc"), scale)
    )
    return apply("Add", graph.transpose(x, 1, 0, 2), bias)


def _branches(graph: Layout, name: str, stage: ASRE) -> tuple[str, str, Floats]:
    """An ASRE stage's two kernels and the edge branch's bias, with both norms' scales in them."""
    size = np.abs(_affine(stage.norm)[0])
    scale, shift = _affine(stage.local_norm)
    whole = _scaled(graph, f"{name}.whole.weight", size[:, None, None, None, None])
    local = _scaled(graph, f"{name}.local.weight", (size * scale)[:, None, None, None, None])
    return whole, local, size * shift


def _residual(graph: Layout, name: str, block: DilatedBlock, x: str, shift: Floats) -> str:
    """What a block adds to its shortcut, for an input of `x + shift`."""
    size, slope, offset = _before_relu(block.norm1, shift)
    scale, bias = _affine(block.norm2)
    spread = {"dilations": [block.dilation, 1], "pads": [block.dilation, 0] * 2}
    kernel = _scaled(graph, f"{name}.conv1.weight", scale[:, None, None, None], size[:, None, None])
    x = graph.op("Relu", graph.affine(x, slope, offset))
    x = graph.op("Relu", graph.conv(x, kernel, bias, **spread))
    return graph.conv(x, graph.weight(f"{name}.conv2.weight"), None, **spread)


def _before_relu(norm: Norm, shift: Floats) -> tuple[Floats, Floats, Floats]:
    """`relu(norm(x + shift))` as `size · relu(slope · x + offset)`; the slope is mostly 1."""
    scale, bias = _affine(norm)
    size = np.maximum(np.abs(scale), np.abs(bias) / MAX_SHIFT).clip(min=1e-12)
    slope = scale / size
    return size, slope, slope * shift + bias / size


def _scaled(graph: Layout, name: str, *factors: Floats) -> str:
    kernel = graph.weight(name)
    for factor in factors:
        kernel = graph.op("Mul", kernel, graph.constant(factor, np.float32))
    return kernel


def _affine(norm: Norm) -> tuple[Floats, Floats]:
    """A BatchNorm at inference, as each channel's scale and shift."""
    scale = _array(norm.weight) / np.sqrt(_array(norm.get_buffer("running_var")) + norm.eps)
    return scale, _array(norm.bias) - scale * _array(norm.get_buffer("running_mean"))


def _sign(scale: Floats) -> Floats:
    return np.where(scale < 0, np.float32(-1), np.float32(1))


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().numpy()
