"""Pictures that hold each distinct part of a window once.

Much of a window is alike: the background, and the inside of the trunk. Positions whose surroundings
are the same in every frame have the same features, so they share one *place*. That saves over a
quarter of the arithmetic, and changes no result.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gaitid_model.arrays import HEIGHT, WIDTH, Integers
from gaitid_model.export.graph import Graph
from gaitid_model.export.layouts import Size
from gaitid_model.windows import WINDOW

# The last place, which is added to a picture as its padding.
OUTSIDE = -1


class Picture(NamedTuple):
    values: str
    """`[1, places, time, channels]`."""
    places: str
    """Each position's place."""
    size: Size


def of_window(graph: Graph, window: str) -> Picture:
    """With one channel, in fp32."""
    tracks = graph.transpose(graph.reshape(graph.cast(window, np.int8), WINDOW, -1), 1, 0)
    tracks, places = _distinct(graph, tracks)
    values = graph.reshape(graph.cast(tracks, np.float32), 1, -1, WINDOW, 1)
    return Picture(values, places, (HEIGHT, WIDTH))


def neighbourhoods(graph: Graph, x: Picture, padding: str, stride: int = 1) -> Picture:
    """Each place as nine rows: the 3×3 around it. A 3-D convolution is then a 2-D one."""
    padded = x._replace(values=graph.pad(x.values, 1, 4, 0, 1, padding))
    positions = np.pad(_positions(x.size), 1, constant_values=OUTSIDE)
    return _gather(graph, padded, sliding_window_view(positions, (3, 3))[::stride, ::stride])


def blocks(graph: Graph, x: Picture) -> Picture:
    """Half the size, with each place as the four rows of its 2×2 block."""
    return _gather(graph, x, sliding_window_view(_positions(x.size), (2, 2))[::2, ::2])


def _gather(graph: Graph, x: Picture, groups: Integers) -> Picture:
    height, width, *_ = groups.shape
    places = graph.op("Concat", x.places, graph.constant([OUTSIDE]), axis=0)
    members = graph.constant(groups.reshape(height * width, -1), np.int32)
    distinct, places = _distinct(graph, graph.op("Gather", places, members))
    rows = graph.op("Gather", x.values, graph.reshape(distinct, -1), axis=1)
    return Picture(rows, places, (height, width))


def _distinct(graph: Graph, rows: str) -> tuple[str, str]:
    distinct, _, which = graph.outputs("Unique", 3, rows, axis=0, sorted=0)
    return distinct, which


def _positions(size: Size) -> Integers:
    return np.arange(size[0] * size[1]).reshape(size)
