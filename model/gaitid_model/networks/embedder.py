"""Sequences to embeddings in PyTorch, for weights that have no graph yet or are pooled whole."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from gaitid_model.arrays import Floats, Frames
from gaitid_model.errors import ModelError
from gaitid_model.gei import gei
from gaitid_model.networks.dcrm import DCRM
from gaitid_model.networks.devices import place
from gaitid_model.networks.gaitasms import PARTS, GaitASMS
from gaitid_model.networks.kinds import Network
from gaitid_model.windows import Pooling, pool_windows, to_windows

SEQUENCES_AT_ONCE = {"cuda": 64, "cpu": 1}
WINDOWS_AT_ONCE = {"cuda": 16, "cpu": 1}
# A few parts fit in a CPU's cache, which saves a third of MSTA's time.
PARTS_AT_ONCE = {"cuda": PARTS, "cpu": 4}
# Longer sequences go through in pieces, to bound the memory.
PIECE = 256


class Embedder:
    def __init__(self, network: Network, device: torch.device, pooling: Pooling) -> None:
        """It moves `network` to the device and sets it to inference. DCRM ignores `pooling`."""
        network, self.device = place(network, device).eval(), device
        self._embed = (
            partial(_of_geis, network, device)
            if isinstance(network, DCRM)
            else _OfFrames(network, device, pooling)
        )

    def each(self, sequences: Iterable[Frames]) -> Iterator[Floats]:
        remaining = iter(sequences)
        while some := list(islice(remaining, SEQUENCES_AT_ONCE[self.device.type])):
            embeddings = self._embed(some)
            if not np.isfinite(embeddings).all():
                raise ModelError("The network gives embeddings that are not finite.")
            yield from embeddings


@torch.inference_mode()
def _of_geis(network: DCRM, device: torch.device, sequences: Sequence[Frames]) -> Floats:
    geis = torch.from_numpy(np.stack(list(map(gei, sequences))))
    embeddings: Floats = network(geis.to(device)).cpu().numpy()
    return embeddings


class _OfFrames:
    def __init__(self, network: GaitASMS, device: torch.device, pooling: Pooling) -> None:
        self._network, self.device, self._pooling = network, device, pooling

    def __call__(self, sequences: Sequence[Frames]) -> Floats:
        """`[sequences, parts, channels]`. CUDA computes in fp16, as the service's graph does."""
        on_gpu = self.device.type == "cuda"
        with (
            torch.inference_mode(),
            torch.autocast(self.device.type, torch.float16, enabled=on_gpu),
            # Tuning would start again for every length.
            torch.backends.cudnn.flags(enabled=True, benchmark=False),
        ):
            if self._pooling == "whole":
                return self._head([self._whole(frames) for frames in sequences])
            windows = [to_windows(frames) for frames in sequences]
            batches = self._tensor(np.concatenate(windows)).split(WINDOWS_AT_ONCE[self.device.type])
            embeddings = self._head([self._network.pool(self._peaks(x)) for x in batches])
        ends = np.cumsum([len(some) for some in windows])
        return np.stack([pool_windows(some) for some in np.split(embeddings, ends[:-1])])

    def _whole(self, frames: Frames) -> Tensor:
        """The paper's pooling: one maximum over all frames."""
        x, stride, peaks = self._tensor(frames)[None], self._network.stride, []
        reach = stride * math.ceil(self._network.reach / stride)
        for start in range(0, len(frames), PIECE):
            before = min(start, reach)
            piece = x[:, start - before : start + PIECE + reach]
            peaks.append(self._peaks(piece, slice(before // stride, (before + PIECE) // stride)))
        return self._network.pool(torch.cat(peaks, dim=2))

    def _peaks(self, x: Tensor, frames: slice = slice(None)) -> Tensor:
        """The maximum of MSTA's output over `frames`, as one time step."""
        shares = self._network.spatial(x.float()).split(PARTS_AT_ONCE[self.device.type], dim=3)
        laid_out = (some.contiguous(memory_format=torch.channels_last_3d) for some in shares)
        tracks = (self._network.temporal(some)[:, :, frames] for some in laid_out)
        return torch.cat([some.amax(dim=2, keepdim=True) for some in tracks], dim=3)

    def _head(self, pooled: list[Tensor]) -> Floats:
        with torch.autocast(self.device.type, enabled=False):
            return self._network.head(torch.cat(pooled)).contiguous().cpu().numpy()

    def _tensor(self, frames: Frames) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(frames)).to(self.device)
