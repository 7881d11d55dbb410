"""The processes that `torchrun` starts for one run; without it there is one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, Self, TypeVar

import torch
from torch import Tensor, distributed

from gaitid_model.networks.devices import choose_device

T = TypeVar("T")

# One host may still be packing, or validating, while the others wait.
PATIENCE = timedelta(hours=6)


@dataclass(frozen=True)
class Processes:
    device: torch.device
    rank: int = 0
    count: int = 1

    @classmethod
    def from_environment(cls, device: Literal["auto", "cuda", "cpu"]) -> Self:
        rank, local = (int(os.environ.get(name, 0)) for name in ("RANK", "LOCAL_RANK"))
        return cls(choose_device(device, local), rank, int(os.environ.get("WORLD_SIZE", 1)))

    @property
    def leads(self) -> bool:
        """Only the first process reads and writes the run's folder."""
        return self.rank == 0

    @contextmanager
    def joined(self) -> Iterator[None]:
        if self.count > 1:
            backend = "nccl" if self.device.type == "cuda" else "gloo"
            distributed.init_process_group(backend, timeout=PATIENCE)
        yield
        # After a failure this could wait for ever; torchrun then stops the others.
        if self.count > 1:
            distributed.destroy_process_group()

    def from_leader(self, value: T) -> T:
        values = [value]
        if self.count > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def largest(self, values: Sequence[float]) -> list[float]:
        """Of each value, over the processes, so that they all decide alike."""
        if self.count == 1:
            return list(values)
        tensor = torch.tensor(values, dtype=torch.float64, device=self.device)
        distributed.all_reduce(tensor, distributed.ReduceOp.MAX)
        return tensor.tolist()

    def gather(self, own: Tensor) -> list[Tensor]:
        """Every process's tensor, for a loss that each of them then computes in full."""
        if self.count == 1:
            return [own]
        fixed = own.detach().contiguous()
        gathered = [torch.empty_like(fixed) for _ in range(self.count)]
        distributed.all_gather(gathered, fixed)
        # DDP averages the gradients, but here each process has only its own share of their sum.
        gathered[self.rank] = fixed + self.count * (own - fixed)
        return gathered
