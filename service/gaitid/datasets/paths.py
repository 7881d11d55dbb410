"""The files of a sequence on disk. The client lists them without loading a decoder."""

import os
from pathlib import Path

from gaitid.ingest.limits import MIN_FRAMES
from gaitid.ingest.names import PICTURE_SUFFIXES, is_side_file, suffix_of


def paths_of(location: Path) -> list[str]:
    """A data set may have 20 million of these, which is too many to make `Path`s of."""
    if not location.is_dir():
        return [str(location)]
    with os.scandir(location) as listing:
        files = [item for item in listing if not item.is_dir() and not is_side_file(item.name)]
    pictures = [item for item in files if _is_picture(item.name)]
    return sorted(item.path for item in (pictures if len(pictures) >= MIN_FRAMES else files))


def _is_picture(name: str) -> bool:
    suffix = suffix_of(name)
    return not suffix or suffix in PICTURE_SUFFIXES
