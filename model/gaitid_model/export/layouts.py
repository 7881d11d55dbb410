"""How each device wants the network's tensors laid out.

A layout has two arrangements: *pictures*, one for each frame, for the spatial stages, and *tracks*,
time against position, for the temporal ones. B is the batch, T the window, C the channels.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from gaitid_model.arrays import HEIGHT, WIDTH, Floats
from gaitid_model.export.graph import Graph
from gaitid_model.networks.blocks import STRIPS
from gaitid_model.windows import WINDOW

Size = tuple[int, int]
POOLED: Size = (HEIGHT // 2, WIDTH // 2)


def tracks_at(stride: int) -> tuple[int, int, int]:
    """The time steps, rows and columns of each of the last ASRE stage's branches."""
    return WINDOW // stride, POOLED[0] // stride, POOLED[1] // stride


class Layout(Graph, ABC):
    dtype: DTypeLike
    channel_shape: tuple[int, ...]
    channel_axis: int
    height_axis: int

    @abstractmethod
    def stem(self, windows: str, kernel: str) -> str:
        """The input through a 3×3×3 convolution, as pictures."""

    @abstractmethod
    def conv3d(
        self, x: str, channels: int, size: Size, kernel: str, bias: Floats | None, stride: int = 1
    ) -> str:
        """A 3×3×3 convolution of pictures."""

    @abstractmethod
    def to_tracks(self, x: str, channels: int, stride: int) -> str:
        """Pictures with two branches of `channels` each, as tracks of both branches' positions."""

    @abstractmethod
    def to_parts(self, x: str, channels: int, stride: int) -> str:
        """Tracks of one time step as `[B, rows, columns, C]`."""

    def spatial_op(self, kind: str, x: str, *inputs: str, rank: int = 4, **attributes: Any) -> str:
        """An operator that ONNX defines with the channels first."""
        return self.op(kind, x, *inputs, **attributes)

    def conv(self, x: str, kernel: str, bias: Floats | None, **attributes: Any) -> str:
        biases = [] if bias is None else [self.constant(bias, self.dtype)]
        return self.spatial_op("Conv", x, self.cast(kernel, self.dtype), *biases, **attributes)

    def strip_conv3d(self, x: str, channels: int, size: Size, kernel: str, bias: Floats) -> str:
        """`conv3d` of each horizontal strip alone: a row of zeros keeps them apart."""
        (height, width), axis = size, self.height_axis
        kept = np.arange(height) + np.arange(height) // (height // STRIPS)
        spaced = np.full(height + STRIPS - 1, height)
        spaced[kept] = np.arange(height)
        x = self.op("Gather", self.pad(x, axis, 4, 0, 1), self.constant(spaced), axis=axis)
        x = self.conv3d(x, channels, (len(spaced), width), kernel, bias)
        return self.op("Gather", x, self.constant(kept), axis=axis)

    def max_pool(self, x: str, size: Size) -> str:
        return self.spatial_op("MaxPool", x, kernel_shape=size, strides=size)

    def affine(self, x: str, scale: Floats | None = None, shift: Floats | None = None) -> str:
        """Scale and shift each channel. Each costs a pass over memory, so skip the idle ones."""
        for kind, values, idle in (("Mul", scale, 1), ("Add", shift, 0)):
            if values is not None and (values != idle).any():
                x = self.op(kind, x, self.constant(values.reshape(self.channel_shape), self.dtype))
        return x

    def neighbours(self, x: str, axis: int, stride: int = 1) -> str:
        """Join each frame of a 5-D `[B, T, ...]` with the one before and the one after."""
        padded = self.pad(x, 1, 5, 1, 1)
        shifted = [self.slice(padded, 1, start, start + WINDOW, stride) for start in range(3)]
        return self.op("Concat", *shifted, axis=axis)


class StackedFrames(Layout):
    """For the CPU, whose fast kernels are 2-D: fp32, with neighbouring frames as channels.

    Pictures are `[B·T, C, H, W]`; tracks are `[B·64, C, T, 22]`, so that each fits the cache.
    """

    dtype = np.float32
    channel_shape = (-1, 1, 1)
    channel_axis, height_axis = 1, 2

    def stem(self, windows: str, kernel: str) -> str:
        return self.conv3d(self.cast(windows, self.dtype), 1, (HEIGHT, WIDTH), kernel, None)

    def conv3d(
        self, x: str, channels: int, size: Size, kernel: str, bias: Floats | None, stride: int = 1
    ) -> str:
        x = self.neighbours(self.reshape(x, -1, WINDOW, channels, *size), 2, stride)
        flat = self.reshape(self.transpose(kernel, 0, 2, 1, 3, 4), -1, 3 * channels, 3, 3)
        x = self.reshape(x, -1, 3 * channels, *size)
        return self.conv(x, flat, bias, pads=[1] * 4, strides=[stride] * 2)

    def to_tracks(self, x: str, channels: int, stride: int) -> str:
        steps, rows, columns = tracks_at(stride)
        x = self.transpose(self.reshape(x, -1, steps, 2, channels, rows, columns), 0, 2, 4, 3, 1, 5)
        return self.reshape(x, -1, channels, steps, columns)

    def to_parts(self, x: str, channels: int, stride: int) -> str:
        _, rows, columns = tracks_at(stride)
        return self.transpose(self.reshape(x, -1, 2 * rows, channels, columns), 0, 1, 3, 2)


class ChannelsLast(Layout):
    """For CUDA's tensor cores: fp16, channels last, true 3-D convolutions.

    Pictures are `[B·T, H, W, C]`; tracks are `[B, T, positions, C]`. Nothing moves between them.
    """

    dtype = np.float16
    channel_shape = (-1,)
    channel_axis, height_axis = 3, 1

    def spatial_op(self, kind: str, x: str, *inputs: str, rank: int = 4, **attributes: Any) -> str:
        # With `prefer_nhwc`, ONNX Runtime adds the opposite transposes and all four cancel.
        x = self.op(
            kind, self.transpose(x, 0, rank - 1, *range(1, rank - 1)), *inputs, **attributes
        )
        return self.transpose(x, 0, *range(2, rank), 1)

    def stem(self, windows: str, kernel: str) -> str:
        # Tensor cores take channels in eights: three frames and five of zeros.
        x = self.reshape(self.cast(windows, self.dtype), -1, WINDOW, HEIGHT, WIDTH, 1)
        x = self.pad(self.reshape(self.neighbours(x, axis=4), -1, HEIGHT, WIDTH, 3), 3, 4, 0, 5)
        flat = self.pad(self.reshape(kernel, -1, 3, 3, 3), 1, 4, 0, 5)
        return self.conv(x, flat, None, pads=[1] * 4)

    def conv3d(
        self, x: str, channels: int, size: Size, kernel: str, bias: Floats | None, stride: int = 1
    ) -> str:
        x = self.reshape(x, -1, WINDOW, *size, channels)
        x = self.conv(x, kernel, bias, rank=5, pads=[1] * 6, strides=[stride] * 3)
        x = self.op("Flatten", x, axis=2)
        return self.reshape(x, 0, size[0] // stride, size[1] // stride, -1)

    def to_tracks(self, x: str, channels: int, stride: int) -> str:
        steps, rows, columns = tracks_at(stride)
        return self.reshape(x, -1, steps, 2 * rows * columns, channels)

    def to_parts(self, x: str, channels: int, stride: int) -> str:
        _, rows, columns = tracks_at(stride)
        x = self.transpose(self.reshape(x, -1, rows, columns, 2, channels), 0, 3, 1, 2, 4)
        return self.reshape(x, -1, 2 * rows, columns, channels)
