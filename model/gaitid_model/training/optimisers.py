"""The optimisers of a recipe, and its learning rate over time."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from gaitid_model.training.recipe import Optimiser

MOMENTUM = 0.95
# Five rounds of this polynomial bring every singular value near 1 (Jordan et al., 2024).
POLYNOMIAL = (3.4445, -4.7750, 2.0315)
# The root mean square of an AdamW update. Matching it lets both share one learning rate.
UPDATE_SIZE = 0.2


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised updates.

    PyTorch's own takes no convolution kernels, and computes in bf16, which most CPUs emulate.
    """

    def __init__(self, kernels: Sequence[nn.Parameter], weight_decay: float) -> None:
        super().__init__(kernels, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        [group] = self.param_groups
        for kernel in group["params"]:
            if not (state := self.state[kernel]):
                state["momentum"] = torch.zeros_like(kernel)
            ahead = kernel.grad.lerp(state["momentum"].lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM)
            update = orthogonalise(ahead.flatten(1))
            size = group["lr"] * UPDATE_SIZE * max(update.shape) ** 0.5
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            kernel.sub_(update.reshape(kernel.shape), alpha=size)


def orthogonalise(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T
    x: Tensor = matrix / matrix.norm().clamp(min=1e-12)
    return _recorded_polynomial(x.shape, x.device)(x) if x.is_cuda else _polynomial(x)


def _polynomial(x: Tensor) -> Tensor:
    first, third, fifth = POLYNOMIAL
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=third, alpha=fifth), x, beta=first)
    return x


@cache
def _recorded_polynomial(shape: torch.Size, device: torch.device) -> Callable[[Tensor], Tensor]:
    """As a CUDA graph, in bf16: launching these small products takes longer than they do."""
    given, graph = torch.zeros(shape, dtype=torch.bfloat16, device=device), torch.cuda.CUDAGraph()
    _polynomial(given)
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        result = _polynomial(given)

    def replay(x: Tensor) -> Tensor:
        given.copy_(x)
        graph.replay()
        return result

    return replay


def build(parameters: Sequence[nn.Parameter], choice: Optimiser) -> list[torch.optim.Optimizer]:
    decay = choice.weight_decay
    if choice.name == "adam":
        return [torch.optim.Adam(parameters, weight_decay=decay, fused=True)]
    groups = [
        {"params": [p for p in parameters if p.ndim == 3], "weight_decay": decay},
        {"params": [p for p in parameters if p.ndim == 1], "weight_decay": 0.0},
    ]
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    kernels = [p for p in parameters if p.ndim > 3]
    return [adam, Muon(kernels, decay)] if kernels else [adam]


def learning_rate(choice: Optimiser, step: int, progress: float) -> float:
    """For the step after `step` finished ones, which are the share `progress` of the run."""
    warmth = max((step + 1) / max(choice.warm_up_steps, 1), 10 * progress)
    decay = (1 - progress) / choice.decay_share if choice.decay_share else 1
    drops = sum(progress >= drop for drop in choice.drops)
    return choice.learning_rate * min(warmth, decay, 1) * 0.1**drops
