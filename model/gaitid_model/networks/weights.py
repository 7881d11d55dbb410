"""Networks to and from the safetensors form: matrices in fp16, vectors in fp32."""

import safetensors.torch
import torch
from safetensors import SafetensorError

from gaitid_model.errors import ExportError
from gaitid_model.networks.gaitasms import GaitASMS


def load_network(weights: bytes, *, literal_edges: bool = False) -> GaitASMS:
    """The network of the width that `weights` has, in fp32 and ready for inference."""
    try:
        tensors = safetensors.torch.load(weights)
        network = GaitASMS(len(tensors["stem.weight"]), literal_edges=literal_edges)
        network.load_state_dict(tensors)
    except (SafetensorError, KeyError, RuntimeError) as error:
        raise ExportError(f"These are not GaitASMS weights in safetensors form: {error}") from error
    return network.eval()


def save_network(network: GaitASMS) -> bytes:
    return safetensors.torch.save(
        {
            name: tensor.to("cpu", torch.float16 if tensor.ndim > 1 else torch.float32).contiguous()
            for name, tensor in network.state_dict().items()
            if tensor.is_floating_point()
        }
    )
