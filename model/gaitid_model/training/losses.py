"""GaitASMS's two losses. Both take embeddings `[B, parts, channels]` and average over the parts."""

import torch
from torch import Tensor
from torch.nn import functional


def triplet_loss(embeddings: Tensor, labels: Tensor, margin: float) -> Tensor:
    """Over every (anchor, positive, negative) of the batch: the mean of the terms above zero."""
    parts = embeddings.transpose(0, 1)
    distance = (parts[:, :, None] - parts[:, None]).square().sum(-1).clamp(min=1e-12).sqrt()
    same = labels[:, None] == labels
    positive = same & ~torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    valid = positive[:, :, None] & ~same[:, None]
    terms = (functional.relu(distance[..., None] - distance[:, :, None] + margin) * valid).flatten(
        1
    )
    return (terms.sum(1) / (terms > 0).sum(1).clamp(min=1)).mean()


def class_loss(embeddings: Tensor, classifier: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """Cross-entropy under one `[channels, classes]` matrix for each part."""
    logits = torch.einsum("bpc,pck->bpk", embeddings, classifier)
    targets = labels[:, None].expand(logits.shape[:2])
    return functional.cross_entropy(
        logits.flatten(0, 1), targets.flatten(), label_smoothing=smoothing
    )
