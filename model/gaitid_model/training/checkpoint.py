"""The file from which a run resumes."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from gaitid_model.errors import ExportError

FORMAT_VERSION = 1


def write_checkpoint(path: Path, content: Mapping[str, Any]) -> None:
    """Replace the file whole or not at all."""
    staged = path.with_suffix(".partial")
    with staged.open("wb") as file:
        torch.save({"format_version": FORMAT_VERSION, **content}, file)
        file.flush()
        os.fsync(file.fileno())
    staged.replace(path)


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Ours or the authors'. No code in it is run."""
    try:
        content = dict(torch.load(path, "cpu", weights_only=True))
    except Exception as error:  # Unpickling raises a dozen types for a damaged file.
        raise ExportError(
            f"{path} is not gaitid weights in safetensors form, nor a whole PyTorch checkpoint "
            "that holds only tensors and plain values."
        ) from error
    if content.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise ExportError(f"{path} is of a later format than this release reads. Upgrade gaitid.")
    return content
