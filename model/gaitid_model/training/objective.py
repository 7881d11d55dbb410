"""From a batch of packed clips to its losses."""

import copy
import warnings
from collections.abc import Callable
from typing import NamedTuple, ParamSpec

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from gaitid_model.arrays import HEIGHT, WIDTH
from gaitid_model.errors import TrainingError
from gaitid_model.networks.dcrm import DCRM
from gaitid_model.networks.kinds import Network
from gaitid_model.training import losses
from gaitid_model.training.augment import augment, mean_frames, unpack
from gaitid_model.training.bands import for_each_part, pooled_bands
from gaitid_model.training.processes import Processes
from gaitid_model.training.recipe import Recipe

P = ParamSpec("P")

# What may be kept for the backward pass: bytes on a CPU, and a share of a GPU's free memory.
CPU_MEMORY, GPU_MEMORY_SHARE = 3 * 2**30, 0.6


class Measures(NamedTuple):
    triplet: float
    classes: float
    distance: float
    """The mean over the batch's pairs."""


class Objective(nn.Module):
    """The network with its classifier.

    The clips are dealt into groups, `passes` for each process. A group goes through the network
    alone, as far as the pooling; the head and the losses see the whole batch.
    """

    def __init__(
        self, network: Network, subjects: int, recipe: Recipe, processes: Processes
    ) -> None:
        super().__init__()
        device, running = processes.device, recipe.running
        self.network, self._recipe, self._processes = network, recipe, processes
        classifier = torch.randn(network.parts, network.channels, subjects)
        self.classifier = nn.Parameter(classifier.to(device) * network.channels**-0.5)
        self._on_geis = isinstance(network, DCRM)
        on_gpu = device.type == "cuda"
        self._bf16 = running.bf16 and (
            torch.cuda.is_bf16_supported(False)
            if on_gpu
            else self._on_geis and torch.cpu.get_capabilities().get("avx512_bf16", False)
        )
        self._generator = (
            torch.cuda.default_generators[device.index] if on_gpu else torch.default_generator
        )
        self.passes = self._count_passes()

        def fast(function: Callable[P, Tensor]) -> Callable[P, Tensor]:
            # The distances of the triplet loss need all of fp32's digits.
            warnings.filterwarnings("ignore", "TensorFloat32 tensor cores")
            wanted = on_gpu and running.compile
            return torch.compile(function, dynamic=False) if wanted else function

        self._fast_clips, self._fast_pooled = fast(self._clips), fast(self._pooled)
        self._fast_measures = fast(self._measures)

    def forward(self, bits: Tensor, subjects: Tensor, seed: int) -> Tensor:
        """The `Measures`. `seed` decides all that is random, however the groups are shared out."""
        self._generator.manual_seed(seed)
        clips = self._fast_clips(bits)
        groups, first = self._processes.count * self.passes, self._processes.rank * self.passes
        pooled = []
        for group in range(first, first + self.passes):
            self._generator.manual_seed(seed + 1 + group)
            arguments = (self.network, clips[group::groups].contiguous())
            pooled.append(
                checkpoint(self._fast_pooled, *arguments, use_reentrant=False)
                if self.passes > 1
                else self._fast_pooled(*arguments)
            )
        batch = torch.cat(self._processes.gather(torch.stack(pooled, dim=1)), dim=1)
        return self._fast_measures(batch.flatten(0, 1), subjects)

    def _clips(self, bits: Tensor) -> Tensor:
        clips = (mean_frames if self._on_geis else unpack)(bits.flatten(0, 1))
        clips = augment(clips, self._recipe.augmentation, grey=self._on_geis)
        return clips.view(*bits.shape[:2], -1, HEIGHT, WIDTH)

    def _pooled(self, network: Network, clips: Tensor) -> Tensor:
        with torch.autocast(clips.device.type, torch.bfloat16, enabled=self._bf16):
            if isinstance(network, DCRM):
                return network.pooled(clips[:, 0, 0])
            return pooled_bands(network, clips)

    def _measures(self, pooled: Tensor, subjects: Tensor) -> Tensor:
        choice, targets = self._recipe.loss, for_each_part(subjects, self.network.parts)
        embeddings = self.network.head(pooled).unflatten(0, (len(subjects), -1))
        distances = losses.part_distances(embeddings)
        if choice.neck:
            embeddings = choice.scale * losses.standardised(embeddings)
        return torch.stack(
            [
                losses.triplet_loss(distances, choice.margin),
                losses.class_loss(embeddings, self.classifier, targets, choice.label_smoothing),
                distances.detach().mean(),
            ]
        )

    def _count_passes(self) -> int:
        batch, asked = self._recipe.batch, self._recipe.running.passes
        clips, groups = batch.subjects * batch.clips, self._processes.count * max(asked, 1)
        if clips % groups:
            raise TrainingError(
                f"A batch of {clips} clips cannot be shared among {groups} processes and passes. "
                "Change batch.subjects or batch.clips."
            )
        if asked or self._on_geis:
            return asked or 1
        device, own = self._processes.device, clips // groups
        room: float = CPU_MEMORY
        if device.type == "cuda":
            room = GPU_MEMORY_SHARE * torch.cuda.mem_get_info(device)[0]
        [least] = self._processes.largest([own * batch.frames * self._bytes_a_frame() / room])
        return next((n for n in range(1, own) if n >= least and own % n == 0), own)

    def _bytes_a_frame(self) -> int:
        """What the backward pass needs to be kept, counted on a copy of the network."""
        kept: dict[int, int] = {}

        def count(tensor: Tensor) -> Tensor:
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor

        batch, device, frames = self._recipe.batch, self._processes.device, 16
        clip = torch.zeros(1, batch.bands, frames, HEIGHT, WIDTH, device=device)
        with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
            self._pooled(copy.deepcopy(self.network), clip)
        return sum(kept.values()) // frames
