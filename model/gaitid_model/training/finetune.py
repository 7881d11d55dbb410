"""Continue training a network on labelled sequences."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from gaitid_model.errors import TrainingError
from gaitid_model.networks.gaitasms import PARTS, GaitASMS
from gaitid_model.training.augment import augment
from gaitid_model.training.clips import Clips
from gaitid_model.training.losses import class_loss, triplet_loss
from gaitid_model.training.muon import Muon
from gaitid_model.training.recipe import Recipe

REPORT_STEPS = 25
CLASSIFIER_NORM = 2.0
DEAD_SCALE = 0.02


class Report(NamedTuple):
    """Mean losses since the last report."""

    step: int
    triplet: float
    classes: float


def finetune(network: GaitASMS, clips: Clips, recipe: Recipe) -> Iterator[Report]:
    """Train `network` in place, for as long as the reports are read."""
    torch.manual_seed(recipe.seed)
    torch.backends.cudnn.benchmark = True
    _prepare(network, clips.device)
    builds = torch.tensor(recipe.builds, device=clips.device)
    classes = clips.subjects * len(builds)

    on_gpu = clips.device.type == "cuda"
    run_trunk = _compiled_trunk() if on_gpu else trunk
    autocast = torch.autocast(clips.device.type, torch.bfloat16, enabled=on_gpu)

    def draw(labels: Tensor) -> Tensor:
        windows = clips.draw(labels // len(builds), recipe.augmentation)
        return augment(windows, builds[labels % len(builds)], recipe.augmentation)

    # Weights come without their classifier. Start one at the classes' mean embeddings.
    with torch.no_grad(), autocast:
        every = torch.arange(classes, device=clips.device).repeat_interleave(recipe.clips)
        samples = [network(draw(some)) for some in every.split(recipe.subjects * recipe.clips)]
    means = torch.cat(samples).float().unflatten(0, (classes, -1)).mean(1)
    directions = functional.normalize(means - means.mean(0), dim=2)
    classifier = nn.Parameter(CLASSIFIER_NORM * directions.permute(1, 2, 0).contiguous())

    network.train()
    optimisers = _optimisers(network, classifier, recipe)
    totals = torch.zeros(2, device=clips.device)
    for step in range(1, recipe.steps + 1):
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = learning_rate(recipe, step)
        labels = torch.randperm(classes, device=clips.device)[: recipe.subjects]
        labels = labels.repeat_interleave(recipe.clips)
        parts = _some_parts(recipe.parts, clips.device)
        windows = draw(labels)
        with autocast:
            peaks = run_trunk(network, windows, parts)
        embeddings = network.head(peaks, network.part_fc[parts])
        losses = torch.stack(
            [
                triplet_loss(embeddings, labels, recipe.margin),
                class_loss(embeddings, classifier[parts], labels, recipe.label_smoothing),
            ]
        )
        network.zero_grad()
        classifier.grad = None
        losses.sum().backward()
        for optimiser in optimisers:
            optimiser.step()
        totals += losses.detach()
        if step % REPORT_STEPS == 0 or step == recipe.steps:
            # Reading a value waits for the GPU, so do it only now and then.
            if not totals.isfinite().all():
                raise TrainingError(f"The loss is not finite by step {step}. Lower the rate.")
            yield Report(step, *(totals / ((step - 1) % REPORT_STEPS + 1)).tolist())
            totals.zero_()
    network.eval()


def learning_rate(recipe: Recipe, step: int) -> float:
    remaining = 1 - (step - 1) / recipe.steps
    return recipe.learning_rate * min(
        step / recipe.warm_up_steps, remaining / recipe.decay_share, 1
    )


@torch.no_grad()
def _prepare(network: GaitASMS, device: torch.device) -> None:
    network.to(device).eval()
    for kernel in _kernels(network):
        layout = torch.channels_last_3d if kernel.ndim == 5 else torch.channels_last
        kernel.data = kernel.data.contiguous(memory_format=layout)
    # An output channel whose scale has fallen to zero gets no gradient, so start it afresh.
    dead = network.norm.weight.abs() < DEAD_SCALE
    if not dead.all():
        fresh = torch.randn_like(network.part_fc[..., dead])
        network.part_fc[..., dead] = fresh * network.part_fc[..., ~dead].std()
        network.norm.weight[dead] = network.norm.weight[~dead].mean() / 4
        variance = network.norm.get_buffer("running_var")
        variance[dead] = variance[~dead].mean()


def _kernels(network: GaitASMS) -> list[nn.Parameter]:
    return [parameter for parameter in network.parameters() if parameter.ndim > 3]


def _optimisers(
    network: GaitASMS, classifier: nn.Parameter, recipe: Recipe
) -> tuple[Muon, torch.optim.AdamW]:
    vectors = [parameter for parameter in network.parameters() if parameter.ndim == 1]
    groups = [
        {"params": [network.part_fc, classifier], "weight_decay": recipe.weight_decay},
        {"params": vectors, "weight_decay": 0.0},
    ]
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    return Muon(_kernels(network), recipe.weight_decay), adam


def _some_parts(count: int, device: torch.device) -> Tensor:
    """One part from each of `count` bands, so that a batch's statistics cover the whole body."""
    band = PARTS // count
    return band * torch.arange(count, device=device) + torch.randint(band, (count,), device=device)


def trunk(network: GaitASMS, windows: Tensor, parts: Tensor) -> Tensor:
    """The network up to its head, for some of the parts."""
    # cuDNN is slow on one input channel; three frames padded to eight suit the tensor cores.
    neighbours = functional.pad(windows, (0, 0, 0, 0, 1, 1)).unfold(1, 3, 1).flatten(0, 1)
    pictures = functional.pad(neighbours, (0, 5)).permute(0, 3, 1, 2)
    kernel = functional.pad(network.stem.weight[:, 0], (0, 0, 0, 0, 0, 5))
    stem = functional.conv2d(pictures, kernel, padding=1).unflatten(0, windows.shape[:2])
    features = network.spatial(stem.transpose(1, 2)).permute(0, 2, 3, 4, 1)
    return network.temporal(features[:, :, parts].permute(0, 4, 1, 2, 3))


@cache
def _compiled_trunk() -> Callable[[GaitASMS, Tensor, Tensor], Tensor]:
    return torch.compile(trunk, dynamic=False)
