"""A network from whatever holds one: a bundle, a run, a checkpoint or a weights file."""

from pathlib import Path
from typing import NamedTuple

from gaitid_model.bundle import BUILT_IN, WEIGHTS, Bundle
from gaitid_model.errors import BundleError, ExportError
from gaitid_model.networks.authors import from_authors
from gaitid_model.networks.weights import save_network
from gaitid_model.training.checkpoint import read_checkpoint
from gaitid_model.training.run import locate

NOT_STATED = "Not stated."


class Source(NamedTuple):
    weights: bytes
    """In the form that `load_network` reads."""
    origin: str = NOT_STATED
    terms: str = NOT_STATED


def read_source(name: str | Path) -> Source:
    path = locate(name)
    if not path.exists():
        raise BundleError(
            f"'{name}' does not exist. Name {', '.join(BUILT_IN)}, a bundle, a run or a checkpoint."
        )
    if path.is_dir():
        bundle = Bundle.load(path)
        return Source(bundle.files[WEIGHTS], bundle.manifest.origin, bundle.manifest.terms)
    data = path.read_bytes()
    # A safetensors file begins with its JSON header's length.
    if data[8:9] == b"{":
        return Source(data)
    checkpoint = read_checkpoint(path)
    if "weights" in checkpoint and "terms" in checkpoint:
        return Source(checkpoint["weights"], checkpoint["origin"], checkpoint["terms"])
    if not isinstance(checkpoint.get("model"), dict):
        raise ExportError(f"{path} is a checkpoint of neither gaitid nor GaitASMS's authors.")
    return Source(save_network(from_authors(checkpoint["model"])))
