"""Checkpoints written by the code of GaitASMS's authors."""

from collections.abc import Mapping

from torch import Tensor

from gaitid_model.errors import ExportError
from gaitid_model.networks.gaitasms import GaitASMS

STAGE = {
    "global_conv3d.conv3d": "whole",
    "local_conv3d.local.conv3d": "local",
    "local_conv3d.bn": "local_norm",
    "bn": "norm",
}
BLOCK = {
    "bn1": "norm1",
    "dilate_conv1.conv3d": "conv1",
    "bn2": "norm2",
    "dilate_conv2.conv3d": "conv2",
    "conv1x1x1.conv3d": "shortcut",
}
NAMES = {"conv3d.0.conv3d": "stem", "HPP.p": "gem_p", "Head0.fc_bin": "part_fc", "Bn": "norm"} | {
    f"{theirs}.{their_part}": f"{ours}.{our_part}"
    for theirs, ours, parts in (
        ("GLConvA", "asre1", STAGE),
        ("GLConvB", "asre2", STAGE),
        ("dlaConv3d_2", "dcb1", BLOCK),
        ("dlaConv3d_4", "dcb2", BLOCK),
    )
    for their_part, our_part in parts.items()
}
# The classifier serves only in training, and the second block's shortcut is the identity.
UNUSED = ("Head1.", "dcb2.shortcut.")


def from_authors(state: Mapping[str, Tensor]) -> GaitASMS:
    """Their network for CASIA-B, of any width."""
    try:
        renamed = {_our_name(name): tensor for name, tensor in state.items()}
        network = GaitASMS(len(renamed["stem.weight"]))
        network.load_state_dict(
            {
                # Their temporal kernels are 3-D, with a width of 1.
                name: tensor.squeeze(4) if name.startswith("dcb") and tensor.ndim == 5 else tensor
                for name, tensor in renamed.items()
                if not name.startswith(UNUSED)
            }
        )
    except (AttributeError, KeyError, RuntimeError, TypeError) as error:
        raise ExportError(
            f"This checkpoint does not hold the authors' GaitASMS for CASIA-B: {error}"
        ) from error
    return network.eval()


def _our_name(name: str) -> str:
    name = name.removeprefix("module.")
    module, _, tensor = name.rpartition(".")
    return NAMES.get(name) or f"{NAMES.get(module, module)}.{tensor}"
