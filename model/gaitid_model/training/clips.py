"""Training sequences held on the device, and batches of windows drawn from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gaitid_model.arrays import HEIGHT, WIDTH, Frames
from gaitid_model.training.recipe import Augmentation
from gaitid_model.windows import WINDOW

PACE_CHANGE = 0.15
SHORTEST_CLIP = 24


class Labelled(NamedTuple):
    subject: str
    frames: Frames
    weight: float = 1.0
    """How often it is drawn, relative to the subject's other sequences."""


class Clips:
    def __init__(self, sequences: Sequence[Labelled], device: torch.device) -> None:
        names = np.unique([sequence.subject for sequence in sequences], return_inverse=True)
        order = np.argsort(names[1], kind="stable")
        sequences, counts = [sequences[row] for row in order], np.bincount(names[1])
        self.subjects, self.device = len(counts), device
        packed = [np.packbits(s.frames.reshape(len(s.frames), -1), axis=1) for s in sequences]
        self._bits = torch.from_numpy(np.concatenate(packed)).to(device)
        self._lengths = torch.tensor([len(frames) for frames in packed], device=device)
        self._starts = self._lengths.cumsum(0) - self._lengths
        self._first_sequence = torch.from_numpy(counts.cumsum() - counts).to(device)
        weights = torch.tensor([float(row.weight) for row in sequences]).split(counts.tolist())
        self._weights = torch.nn.utils.rnn.pad_sequence(list(weights), batch_first=True).to(device)

    def draw(self, subjects: Tensor, augmentation: Augmentation) -> Tensor:
        """A window of each of `subjects`, `[len(subjects), 48, 64, 44]` of 0.0 and 1.0."""
        choice = torch.multinomial(self._weights[subjects], 1, replacement=True)
        rows = self._first_sequence[subjects, None] + choice
        lengths = self._lengths[rows]
        paced, pace, shortened, span, place = torch.rand(5, len(rows), 1, device=self.device)
        pace = torch.where(paced < augmentation.pace, 1 + PACE_CHANGE * (2 * pace - 1), 1)
        # A short clip loops, as a short upload does in the service.
        span = SHORTEST_CLIP + span * (WINDOW - SHORTEST_CLIP)
        span = torch.where(shortened < augmentation.short, span, (WINDOW * pace).ceil())
        span = span.long().minimum(lengths)
        start = (place * (lengths - span + 1)).long().minimum(lengths - span)
        steps = (torch.arange(WINDOW, device=self.device) * pace).long()
        bits = self._bits[self._starts[rows] + start + steps % span]
        shifts = torch.arange(7, -1, -1, dtype=torch.uint8, device=self.device)
        return ((bits[..., None] >> shifts) & 1).reshape(-1, WINDOW, HEIGHT, WIDTH).float()
