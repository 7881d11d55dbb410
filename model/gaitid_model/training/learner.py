"""A network, its optimisers, and one step of training."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from gaitid_model.errors import TrainingError
from gaitid_model.networks.devices import place
from gaitid_model.networks.kinds import Network, build
from gaitid_model.sequences import Packed
from gaitid_model.training import optimisers
from gaitid_model.training.clips import Clips
from gaitid_model.training.objective import Objective
from gaitid_model.training.processes import Processes
from gaitid_model.training.recipe import Recipe


class Learner:
    def __init__(
        self,
        recipe: Recipe,
        sequences: Sequence[Packed],
        processes: Processes,
        network: Network | None = None,
    ) -> None:
        """It trains `network` in place, or a new one."""
        torch.manual_seed(recipe.seed)
        torch.backends.cudnn.benchmark = True
        self.network = place(network or build(recipe.network), processes.device).train()
        _freeze(self.network, recipe.optimiser.frozen)
        if network and network.architecture.joined:
            # Gradient descent overfits a fitted join.
            _freeze(network, ["join"])
        self._clips = Clips(sequences, processes.device)
        subjects = min(recipe.batch.subjects, self._clips.subjects)
        self._recipe = recipe.changed({"batch.subjects": subjects})
        self.objective = Objective(self.network, self._clips.subjects, self._recipe, processes)
        if network:
            # A random classifier would send noise into weights that are already trained.
            nn.init.zeros_(self.objective.classifier)
        else:
            nn.init.constant_(self.network.norm.weight, recipe.loss.scale)
        self._forward: nn.Module = self.objective
        if processes.count > 1:
            # The stem has one input channel, so both of its layouts are the same in memory.
            warnings.filterwarnings("ignore", "Grad strides do not match")
            self._forward = DistributedDataParallel(self.objective)
        trained = [p for p in self.objective.parameters() if p.requires_grad]
        self._optimisers = optimisers.build(trained, recipe.optimiser)

    def leave(self) -> None:
        """Call it before the processes part. Were DDP the last to hold their group, it would end
        the group's threads while it holds the GIL, which one of them may be waiting for."""
        self._forward = self.objective

    def step(self, number: int, learning_rate: float) -> Tensor:
        """The `Measures`, still on the device. The seed and `number` alone decide the batch."""
        recipe, random = self._recipe, np.random.default_rng([self._recipe.seed, number])
        bits, subjects = self._clips.draw(random, recipe.batch, recipe.augmentation)
        measures: Tensor = self._forward(bits, subjects, int(random.integers(2**62)))
        (measures[0] + recipe.loss.class_weight * measures[1]).backward()
        for optimiser in self._optimisers:
            for group in optimiser.param_groups:
                group["lr"] = learning_rate
            optimiser.step()
            optimiser.zero_grad()
        return measures.detach()

    def is_finite(self) -> bool:
        tensors = self.objective.state_dict().values()
        return bool(torch.stack([tensor.isfinite().all() for tensor in tensors]).all())

    def state(self) -> dict[str, Any]:
        return {
            "objective": self.objective.state_dict(),
            "optimisers": [optimiser.state_dict() for optimiser in self._optimisers],
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self.objective.load_state_dict(state["objective"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)


def _freeze(network: Network, names: Sequence[str]) -> None:
    for name in names:
        chosen = [p for key, p in network.named_parameters() if f"{key}.".startswith(f"{name}.")]
        if not chosen:
            known = dict.fromkeys(key.partition(".")[0] for key, _ in network.named_parameters())
            raise TrainingError(f"optimiser.frozen: {name!r} is none of {', '.join(known)}.")
        for parameter in chosen:
            parameter.requires_grad_(False)
