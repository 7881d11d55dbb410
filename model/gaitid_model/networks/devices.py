"""Where PyTorch runs a network."""

from typing import Literal, TypeVar

import torch

from gaitid_model.errors import ModelError

N = TypeVar("N", bound=torch.nn.Module)


def choose_device(choice: Literal["auto", "cuda", "cpu"], index: int = 0) -> torch.device:
    if choice == "cpu" or (choice == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if index >= torch.cuda.device_count():
        raise ModelError(
            f"GPU {index} is needed, but PyTorch sees {torch.cuda.device_count()}. It needs its "
            "CUDA build, an NVIDIA driver, and one GPU for each process."
        )
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def place(network: N, device: torch.device) -> N:
    """Move `network`, with its kernels channels-last; the activations then follow them."""
    for kernel in network.to(device).parameters():
        if kernel.ndim > 3:
            layout = torch.channels_last_3d if kernel.ndim == 5 else torch.channels_last
            kernel.data = kernel.data.to(memory_format=layout)
    return network
