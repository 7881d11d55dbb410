"""The two losses, each a mean over the parts, for P subjects with K clips each."""

import torch
from torch import Tensor
from torch.nn import functional


def part_distances(embeddings: Tensor) -> Tensor:
    """`[P, K, parts, channels]` to the Euclidean distances of all pairs, `[parts, P, K, P, K]`."""
    parts = embeddings.flatten(0, 1).transpose(0, 1)
    # Centring keeps the digits that the expansion of the square would otherwise cancel.
    parts = parts - parts.mean(dim=1, keepdim=True)
    squares = parts.square().sum(dim=2)
    squared = squares[:, :, None] + squares[:, None] - 2 * parts @ parts.mT
    return squared.clamp(min=1e-12).sqrt().view(-1, *embeddings.shape[:2], *embeddings.shape[:2])


def triplet_loss(distances: Tensor, margin: float) -> Tensor:
    """Over every (anchor, positive, negative) of the batch: the mean of the terms above zero."""
    subjects, clips = distances.shape[1:3]
    same_subject = torch.eye(subjects, device=distances.device)[:, None, :, None]
    same_clip = torch.eye(clips, device=distances.device)
    positive = (distances * same_subject).sum(dim=3)
    # Axes: part, subject, anchor, positive, other subject, negative.
    terms = functional.relu(positive[..., None, None] - distances[:, :, :, None] + margin)
    terms = (terms * (1 - same_subject[:, :, None]) * (1 - same_clip[..., None, None])).flatten(1)
    return (terms.sum(dim=1) / (terms > 0).sum(dim=1).clamp(min=1)).mean()


def standardised(embeddings: Tensor) -> Tensor:
    """Early on, the triplet loss shrinks all distances, which would starve the classifier."""
    variance, mean = torch.var_mean(embeddings, dim=(0, 1), correction=0)
    return (embeddings - mean) * (variance + 1e-5).rsqrt()


def class_loss(
    embeddings: Tensor, classifier: Tensor, subjects: Tensor, smoothing: float
) -> Tensor:
    """Cross-entropy under a `[channels, classes]` matrix a part. `subjects` is `[P, parts]`."""
    logits = torch.einsum("skpc,pcn->skpn", embeddings, classifier)
    targets = subjects[:, None].expand(logits.shape[:3])
    return functional.cross_entropy(
        logits.flatten(0, 2), targets.flatten(), label_smoothing=smoothing
    )
