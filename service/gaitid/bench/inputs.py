"""Walks as a camera's segmenter leaves them: a PNG for each frame."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gaitid.datasets.layouts import find_sequences
from gaitid.datasets.paths import paths_of
from gaitid.errors import SetupError
from gaitid.ingest.files import File
from gaitid.ingest.sequence import read_walk
from gaitid_model.arrays import Frames
from gaitid_model.synthetic import Walker

SHORTEST, LONGEST = 56, 136
# Past those that the 8-bit graph is fitted to.
FIRST_WALKER = 1000


class RawWalk(NamedTuple):
    pictures: list[bytes]

    @property
    def files(self) -> dict[str, bytes]:
        return {f"{number:03}.png": data for number, data in enumerate(self.pictures)}

    def read(self) -> Frames:
        return read_walk([File.of(*named) for named in self.files.items()]).frames


def drawn(count: int) -> list[RawWalk]:
    """With lengths that spread evenly from the shortest to the longest."""
    lengths = np.random.default_rng(0).permutation(np.linspace(SHORTEST, LONGEST, count, dtype=int))
    return [
        RawWalk([cv2.imencode(".png", mask)[1].tobytes() for mask in masks])
        for seed, length in enumerate(lengths, FIRST_WALKER)
        for masks in [Walker.from_seed(seed).walk(seed, length)]
    ]


def recorded(data: Path, count: int) -> list[RawWalk]:
    """A random sample of a data set's folders of PNGs, cut to the longest length."""

    def usable() -> Iterator[RawWalk]:
        entries = find_sequences(data)
        for number in np.random.default_rng(0).permutation(len(entries)):
            paths = list(map(Path, paths_of(entries[number].location)))
            if len(paths) >= SHORTEST and all(path.suffix.lower() == ".png" for path in paths):
                paths.sort(key=lambda path: (len(path.name), path.name))
                yield RawWalk([path.read_bytes() for path in paths[:LONGEST]])

    if len(walks := list(islice(usable(), count))) < count:
        raise SetupError(
            f"This needs {count} walks that are folders of at least {SHORTEST} PNGs, and {data} "
            f"has {len(walks)}. Leave it out to use drawn walkers."
        )
    return walks


def as_zip(files: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()
