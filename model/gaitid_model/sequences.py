"""A labelled sequence whose frames are fetched only when they are needed."""

import hashlib
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gaitid_model.arrays import HEIGHT, WIDTH, Frames
from gaitid_model.labels import Label

FRAME_BYTES = HEIGHT * WIDTH // 8
SEVERAL = 8


class Packed(NamedTuple):
    label: Label
    length: int
    read: Callable[[], bytes]
    """One bit a pixel, row by row."""
    digest: str = ""

    @classmethod
    def of(cls, label: Label, frames: Frames) -> Self:
        """Held in memory."""
        data = pack(frames)
        return cls(label, len(frames), lambda: data, digest_of(data))

    def bits(self) -> NDArray[np.uint8]:
        """`[length, 352]`."""
        return np.frombuffer(self.read(), np.uint8).reshape(self.length, FRAME_BYTES)

    def frames(self) -> Frames:
        return np.unpackbits(self.bits()).reshape(self.length, HEIGHT, WIDTH)


def pack(frames: Frames) -> bytes:
    return np.packbits(frames).tobytes()


def digest_of(bits: bytes) -> str:
    return hashlib.sha256(bits).hexdigest()[:32]


def fingerprint_of(sequences: Sequence[Packed]) -> str:
    """Of their labels, frames and order. Checkpoints hold it."""
    rows = repr([(*sequence.label, sequence.digest) for sequence in sequences])
    return hashlib.sha256(rows.encode(errors="replace")).hexdigest()[:12]


def some_of(sequences: Sequence[Packed], most: int) -> list[Packed]:
    """Always the same sample, spread over the subjects but with several sequences of each."""
    of_subject = defaultdict(list)
    for sequence in random.Random(0).sample(sequences, len(sequences)):
        of_subject[sequence.label.subject].append(sequence)
    each = min(SEVERAL, max(most // SEVERAL, 1))
    turns = [(n // each, one) for own in of_subject.values() for n, one in enumerate(own)]
    return [sequence for _, sequence in sorted(turns, key=itemgetter(0))[:most]]
