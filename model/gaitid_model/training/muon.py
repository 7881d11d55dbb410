"""Muon for convolution kernels. PyTorch's own takes only 2-D parameters."""

from collections.abc import Iterable

import torch
from torch import nn


class Muon:
    """Runs `torch.optim.Muon` on flat copies of the kernels."""

    def __init__(self, kernels: Iterable[nn.Parameter], weight_decay: float) -> None:
        self._pairs = [(kernel, kernel.detach().flatten(1).clone()) for kernel in kernels]
        # Matching AdamW's step size lets both optimisers share one learning rate.
        self._inner = torch.optim.Muon(
            [flat for _, flat in self._pairs],
            weight_decay=weight_decay,
            adjust_lr_fn="match_rms_adamw",
        )
        self.param_groups = self._inner.param_groups

    @torch.no_grad()
    def step(self) -> None:
        for kernel, flat in self._pairs:
            assert kernel.grad is not None
            flat.grad = kernel.grad.flatten(1)
        self._inner.step()
        for kernel, flat in self._pairs:
            kernel.copy_(flat.view(kernel.shape))
