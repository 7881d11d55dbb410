"""P×K sampling: a few clips of each of a few subjects."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from gaitid_model.arrays import Integers
from gaitid_model.sequences import FRAME_BYTES, Packed
from gaitid_model.training.recipe import Augmentation, Batch

PACE_CHANGE = 0.2
# The sequences stay on the GPU if they take no more than this share of its free memory.
RESIDENT_SHARE = 0.2
LOADED_AT_ONCE = 1000


class Clips:
    def __init__(self, sequences: Sequence[Packed], device: torch.device) -> None:
        rows_of = defaultdict(list)
        for row, sequence in enumerate(sequences):
            rows_of[sequence.label.subject].append(row)
        self._sequences, self._device = sequences, device
        self._rows = [np.array(rows) for rows in rows_of.values()]
        kinds = [(s.label.subject, s.label.walk.rstrip("0123456789")) for s in sequences]
        counts = Counter(kinds)
        self._weights = np.array([1 / counts[kind] for kind in kinds])
        self._lengths = np.array([sequence.length for sequence in sequences])
        self._starts = self._lengths.cumsum() - self._lengths
        self._resident = self._load() if self._fits() else None

    @property
    def subjects(self) -> int:
        return len(self._rows)

    def draw(
        self, random: np.random.Generator, batch: Batch, changes: Augmentation
    ) -> tuple[Tensor, Tensor]:
        """Packed clips `[P·K, bands, frames, 352]`, K of each subject in turn; and `[P, bands]`."""
        draws = [random.choice(self.subjects, batch.subjects, False) for _ in range(batch.bands)]
        subjects = np.stack(draws, axis=1)
        chosen = [[self._some(random, self._rows[n], batch) for n in across] for across in subjects]
        rows = np.swapaxes(chosen, 1, 2).ravel()
        numbers = frame_numbers(random, self._lengths[rows], batch.frames, changes)
        if self._resident is not None:
            bits = self._resident[self._send(self._starts[rows, None] + numbers)]
        else:
            pairs = zip(rows, numbers, strict=True)
            bits = self._send(np.stack([self._sequences[row].bits()[some] for row, some in pairs]))
        return bits.unflatten(0, (-1, batch.bands)), self._send(subjects)

    def _send(self, array: NDArray[np.integer]) -> Tensor:
        """To the device, without waiting for the work that is queued there."""
        tensor = torch.from_numpy(array)
        if self._device.type == "cpu":
            return tensor
        return tensor.pin_memory().to(self._device, non_blocking=True)

    def _some(self, random: np.random.Generator, rows: Integers, batch: Batch) -> Integers:
        """Different sequences, as far as the subject has them."""
        if batch.balance:
            keys = random.exponential(size=len(rows)) / self._weights[rows]
            return np.resize(rows[keys.argsort()], batch.clips)
        return np.resize(random.permutation(rows), batch.clips)

    def _fits(self) -> bool:
        if self._device.type == "cpu":
            return False
        free, _ = torch.cuda.mem_get_info(self._device)
        return bool(self._lengths.sum() * FRAME_BYTES <= RESIDENT_SHARE * free)

    def _load(self) -> Tensor:
        shape = (int(self._lengths.sum()), FRAME_BYTES)
        resident = torch.empty(shape, dtype=torch.uint8, device=self._device)
        for first in range(0, len(self._sequences), LOADED_AT_ONCE):
            some = np.concatenate([s.bits() for s in self._sequences[first:][:LOADED_AT_ONCE]])
            resident[self._starts[first] :][: len(some)] = torch.from_numpy(some)
        return resident


def frame_numbers(
    random: np.random.Generator, lengths: Integers, frames: int, changes: Augmentation
) -> Integers:
    """A clip from each sequence, `[sequences, frames]`. A short one loops, as in the service."""
    paced, pace, shortened, kept, place = random.random((5, len(lengths), 1))
    pace = np.where(paced < changes.pace, 1 + PACE_CHANGE * (2 * pace - 1), 1)
    kept = np.where(shortened < changes.short, (1 + kept) / 2, 1)
    span = np.minimum(np.ceil(frames * pace * kept), lengths[:, None])
    start = np.floor(place * (lengths[:, None] - span + 1))
    numbers: Integers = (start + np.floor(np.arange(frames) * pace) % span).astype(np.int64)
    return numbers
