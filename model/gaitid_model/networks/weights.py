"""Networks to and from the safetensors form: matrices in fp16, vectors in fp32."""

import hashlib
import json
from typing import Any

import safetensors.numpy
import safetensors.torch
import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError

from gaitid_model.architecture import Architecture
from gaitid_model.bundle import Preprocessing
from gaitid_model.errors import ExportError
from gaitid_model.networks.kinds import Network, build

VARIANT = "gaitid.architecture"


def load_network(weights: bytes) -> Network:
    """The network that `weights` belong to, in fp32 and ready for inference."""
    try:
        tensors = safetensors.torch.load(weights)
        fields = _stated(weights)
        if fields["name"] == "gaitasms":
            fields["width"] = len(tensors["stem.weight"])
        architecture: Architecture = TypeAdapter(Architecture).validate_python(fields)
        network = build(architecture)
        network.load_state_dict(tensors)
    except (SafetensorError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise ExportError(f"These are not gaitid weights in safetensors form: {error}") from error
    return network.eval()


def save_network(network: Network) -> bytes:
    variant = network.architecture.variant
    return safetensors.torch.save(
        {
            name: tensor.to("cpu", torch.float16 if tensor.ndim > 1 else torch.float32).contiguous()
            for name, tensor in network.state_dict().items()
            if tensor.is_floating_point()
        },
        {VARIANT: variant} if variant else None,
    )


def model_id(weights: bytes) -> str:
    """Equal exactly where embeddings are comparable, so calibration has no part in it."""
    digest = hashlib.sha256((Preprocessing().model_dump_json() + _variant(weights)).encode())
    for name, tensor in sorted(safetensors.numpy.load(weights).items()):
        digest.update(name.encode() + tensor.tobytes())
    return f"{_stated(weights)['name']}-{digest.hexdigest()[:12]}"


def read_header(weights: bytes) -> tuple[dict[str, Any], int]:
    """A safetensors file's table of contents, and the offset at which its tensors begin."""
    end = 8 + int.from_bytes(weights[:8], "little")
    return json.loads(weights[8:end]), end


def _stated(weights: bytes) -> dict[str, Any]:
    return {"name": "gaitasms", **json.loads(_variant(weights) or "{}")}


def _variant(weights: bytes) -> str:
    return str((read_header(weights)[0].get("__metadata__") or {}).get(VARIANT, ""))
