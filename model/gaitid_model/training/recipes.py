"""The recipes that have names."""

from typing import Any, NamedTuple

from gaitid_model.architecture import Architecture, DcrmArchitecture
from gaitid_model.errors import TrainingError
from gaitid_model.training.recipe import Augmentation, Batch, Loss, Optimiser, Recipe, Running

USUAL = {"gaitasms": "gaitasms-base", "dcrm": "dcrm"}
FINE_TUNING_STEPS = 2000
FINE_TUNING_RATE_SHARE = 0.1


class Named(NamedTuple):
    description: str
    recipe: Recipe


_SMALL = Recipe().changed({"network.width": 16, "optimiser.learning_rate": 8e-3})
_CASIA_B = Recipe(
    steps=80_000,
    batch=Batch(subjects=8, clips=8, frames=30, bands=1, balance=False),
    augmentation=Augmentation(mirror=0, pace=0, short=0, jitter=0, coat=0, bag=0),
    loss=Loss(label_smoothing=0, neck=False, scale=1),
    optimiser=Optimiser(
        name="adam",
        learning_rate=1e-4,
        weight_decay=5e-4,
        warm_up_steps=0,
        decay_share=0,
        drops=(70 / 80,),
        frozen=(),
    ),
    running=Running(join_windows=0),
)
_OU_MVLP = _CASIA_B.changed(
    {
        "steps": 130_000,
        "network.deep": True,
        "batch.subjects": 32,
        "optimiser": {"learning_rate": 4e-4, "weight_decay": 0, "drops": (60 / 130, 110 / 130)},
    }
)
_DCRM = Recipe(
    steps=6000,
    network=DcrmArchitecture(),
    batch=Batch(subjects=16, clips=4, frames=96, bands=1),
    augmentation=Augmentation(pace=0, short=0, coat=0.3, random_mask=0),
    loss=Loss(neck=False),
    optimiser=Optimiser(learning_rate=0.015),
)
_DCRM_CLOSED_SET = _DCRM.changed({"steps": 1000})
_NO_MASK = {"augmentation.random_mask": 0}
_NO_ASRE = {"network.strips": True}
_NO_MSTA = {"network.plain_temporal": True}
# What each changes in the paper's recipe for CASIA-B, and the mean rank-1 that the paper reports.
_ABLATIONS: dict[str, tuple[str, float, dict[str, Any]]] = {
    "none": ("No mask, ASRE or MSTA", 89.6, _NO_MASK | _NO_ASRE | _NO_MSTA),
    "mask": ("The mask, without ASRE or MSTA", 91.4, _NO_ASRE | _NO_MSTA),
    "mask-asre": ("Plain temporal convolutions for MSTA", 91.8, _NO_MSTA),
    "mask-msta": ("Fixed strips for ASRE", 92.0, _NO_ASRE),
    "asre-msta": ("No random mask", 93.3, _NO_MASK),
    "dilations-1-2": ("Dilations of 1 and 2", 92.9, {"network.dilations": (1, 2)}),
    "dilations-4-8": ("Dilations of 4 and 8", 93.1, {"network.dilations": (4, 8)}),
    "random-erasing": (
        "Random erasing for the mask",
        87.0,
        _NO_MASK | {"augmentation.random_erasing": 0.5},
    ),
    "mask-0.3": ("The mask on 30% of the clips", 93.5, {"augmentation.random_mask": 0.3}),
    "mask-0.5": ("The mask on 50% of the clips", 93.4, {"augmentation.random_mask": 0.5}),
}

RECIPES = {
    "gaitasms-base": Named("The paper's network, with gaitid's training", Recipe()),
    "gaitasms-small": Named("Half the width; a quarter of the arithmetic", _SMALL),
    "dcrm": Named("The light network, which sees one gait energy image of a walk", _DCRM),
    "dcrm-closed-set": Named("The same, as `gaitid crossvalidate` trains it", _DCRM_CLOSED_SET),
    "paper-casia-b": Named("As published (paper: 93.5)", _CASIA_B),
    "paper-ou-mvlp": Named("As published, with the deeper network", _OU_MVLP),
} | {
    f"ablation-{name}": Named(f"{what} (paper: {score})", _CASIA_B.changed(changes))
    for name, (what, score, changes) in _ABLATIONS.items()
}


def named(name: str) -> Recipe:
    if name not in RECIPES:
        raise TrainingError(f"There is no recipe {name!r}. Choose from {', '.join(RECIPES)}.")
    return RECIPES[name].recipe


def for_fine_tuning(recipe: Recipe, network: Architecture) -> Recipe:
    """The rate that suits new weights would undo trained ones."""
    return recipe.changed(
        {
            "network": network.model_dump(),
            "steps": FINE_TUNING_STEPS,
            "batch.bands": recipe.batch.bands if network.trains_in_bands else 1,
            "optimiser.learning_rate": recipe.optimiser.learning_rate * FINE_TUNING_RATE_SHARE,
        }
    )
