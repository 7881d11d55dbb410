"""The values that each channel of a network takes, which 8 bits must cover."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gaitid_model.arrays import Floats, Frames


class Range(NamedTuple):
    """For each channel."""

    low: Floats
    high: Floats

    def above_zero(self) -> "Range":
        return self._replace(low=np.zeros_like(self.low))


def covering(*ranges: Range) -> Range:
    lows, highs = np.stack(ranges, axis=1)
    return Range(lows.min(axis=0), highs.max(axis=0))


class Ranges:
    def __init__(self, network: nn.Module, clips: Iterable[Frames]) -> None:
        self._inputs = defaultdict[nn.Module, list[Range]](list)
        self._outputs = defaultdict[nn.Module, list[Range]](list)
        hooks = [module.register_forward_hook(self._note) for module in network.modules()]
        with torch.inference_mode():
            for clip in clips:
                network(torch.from_numpy(clip[None]).float())
        for hook in hooks:
            hook.remove()

    def before(self, module: nn.Module) -> Range:
        return covering(*self._inputs[module])

    def after(self, module: nn.Module) -> Range:
        return covering(*self._outputs[module])

    def _note(self, module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        for seen, x in ((self._inputs, inputs[0]), (self._outputs, output)):
            low, high = x[0].flatten(1).aminmax(dim=1)
            seen[module].append(Range(low.numpy(), high.numpy()))
