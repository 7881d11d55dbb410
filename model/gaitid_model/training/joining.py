"""Fit a network's join to its embeddings of labelled windows, in closed form.

A new view or a coat moves many parts together, and no single part can tell that from another
person. Across the parts it is a pattern, which the join damps. Gradient descent overfits here,
because the network already tells its training subjects apart.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from gaitid_model.arrays import Floats, Frames, Integers
from gaitid_model.bundle import WEIGHTS, Bundle
from gaitid_model.labels import subjects_of
from gaitid_model.networks.embedder import Embedder
from gaitid_model.networks.join import LENGTH_POWER, Join
from gaitid_model.networks.weights import load_network
from gaitid_model.sequences import Packed
from gaitid_model.session import Session
from gaitid_model.training.augment import augment, unpack
from gaitid_model.training.clips import Clips
from gaitid_model.training.recipe import Augmentation, Batch
from gaitid_model.windows import WINDOW

FEWEST_SUBJECTS, FEWEST_SEQUENCES = 10, 500
FEWEST_WINDOWS_EACH = 8
# These two were chosen on CASIA-B's subjects 075–099. A part's weight is this power of how much
# more it differs between people than within them.
WEIGHT_POWER = 0.75
# A pattern is damped once its variance within people is about this many times the mean.
SHRINKAGE = 7.5
# Other cameras bring strangers together unless the join has seen what they do.
CHANGES = Augmentation(camera=0.15, pace=0, short=0, jitter=0, coat=0, bag=0, random_mask=0)
TINY = 1e-12


def has_enough(sequences: Sequence[Packed]) -> bool:
    return len(sequences) >= FEWEST_SEQUENCES and len(subjects_of(sequences)) >= FEWEST_SUBJECTS


def draw_windows(
    sequences: Sequence[Packed], most: int, seed: int
) -> tuple[Iterator[Frames], Integers]:
    """Windows and their subjects: as many of each subject, and of each kind of walk."""
    clips = Clips(sequences, torch.device("cpu"))
    subjects = max(min(clips.subjects, most // FEWEST_WINDOWS_EACH), 2)
    batch = Batch(subjects=subjects, clips=max(most // subjects, 2), frames=WINDOW, bands=1)
    bits, _ = clips.draw(np.random.default_rng(seed), batch, CHANGES)
    torch.manual_seed(seed)
    windows = (augment(unpack(window), CHANGES)[0].byte().numpy() for window in bits)
    return windows, np.repeat(np.arange(subjects), batch.clips)


def embed_windows(
    bundle: Bundle, device: torch.device, windows: Iterable[Frames]
) -> Iterator[Floats]:
    """On a CPU by the bundle's graph, which is several times faster than PyTorch."""
    if device.type == "cuda":
        return Embedder(load_network(bundle.files[WEIGHTS]), device, "windows").each(windows)
    session = Session(bundle, bundle.graph_for("cpu"), 1)
    return (session(window[None])[0] for window in windows)


@torch.no_grad()
def fit_join(embeddings: Floats, subjects: Integers) -> Join:
    """From `[windows, parts, channels]`, and each window's subject as a number from 0."""
    x, labels = torch.from_numpy(embeddings), torch.from_numpy(subjects)
    join, mean = Join(*x.shape[1:]), x.mean(dim=0)
    _, kept, channels = join.mix.shape
    x = x - mean
    within = _within(x, labels).square().mean(dim=0).sum(dim=1)
    between = (x.square().mean(dim=0).sum(dim=1) - within).clamp(min=0)
    # In a dead part, both are rounding errors.
    weights = (between / within.clamp(min=1e-6 * within.mean() + TINY)) ** WEIGHT_POWER
    reduce = _main_axes(x.transpose(0, 1), kept) * (weights / weights.max())[:, None, None]
    reduced = torch.einsum("bpc,pck->bpk", x, reduce).flatten(1)
    damping = _damping(_within(reduced, labels))
    mix = damping @ _main_axes(reduced @ damping, channels)
    # As long as a part was, so that a loss's margin means what it did.
    length = (reduced @ mix).norm(dim=1).pow(1 - LENGTH_POWER).mean()
    gain = (x.norm(dim=2).mean() / length) ** (1 / (1 - LENGTH_POWER))
    join.reduce.copy_(reduce)
    join.mix.copy_(gain * mix.reshape(join.mix.shape))
    join.bias.copy_(-torch.einsum("pc,pck,pko->o", mean, join.reduce, join.mix))
    return join


def _within(x: Tensor, labels: Tensor) -> Tensor:
    """Each row less its subject's mean."""
    counts = labels.bincount()
    sums = x.new_zeros(len(counts), x[0].numel()).index_add(0, labels, x.flatten(1))
    return x - (sums / counts[:, None])[labels].view(x.shape)


def _main_axes(rows: Tensor, count: int) -> Tensor:
    """Of centred `[..., rows, columns]`, as `[..., columns, count]`."""
    axes: Tensor = torch.linalg.eigh((rows.mT @ rows).double()).eigenvectors
    return axes.flip(-1)[..., :count].float()


def _damping(rows: Tensor) -> Tensor:
    """Whitens the strong patterns of `rows`, and leaves the weak ones, which are ill measured."""
    variances, axes = torch.linalg.eigh((rows.T @ rows).double())
    factors = (1 + variances.clamp(min=0) / (SHRINKAGE * variances.mean() + TINY)).rsqrt()
    damping: Tensor = (axes * factors) @ axes.T
    return damping.float()
