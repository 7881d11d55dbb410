import tomllib

import pytest
import torch

from gaitid_model.errors import TrainingError
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.training.learner import Learner
from gaitid_model.training.optimisers import Muon, learning_rate
from gaitid_model.training.recipe import Recipe, parse_setting
from gaitid_model.training.recipes import RECIPES, named
from tests import runs


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_survives_toml_and_trains_every_tensor(name):
    assert Recipe().changed(tomllib.loads(named(name).to_toml())) == named(name)
    learner = Learner(named(name).changed(runs.TINY), runs.sequences(), runs.CPU)
    trained = [p for p in learner.objective.parameters() if p.requires_grad]
    before = [parameter.clone() for parameter in trained]
    assert learner.step(0, 1e-3).isfinite().all() and learner.step(1, 1e-3).isfinite().all()
    assert not any(map(torch.equal, before, trained))


def test_no_two_recipes_are_the_same():
    assert len({recipe for _, recipe in RECIPES.values()}) == len(RECIPES) == 16


@pytest.mark.parametrize(
    ("name", "rates"),
    [
        ("paper-casia-b", {0: 1e-4, 69_999: 1e-4, 70_000: 1e-5, 79_999: 1e-5}),
        ("paper-ou-mvlp", {59_999: 4e-4, 60_000: 4e-5, 109_999: 4e-5, 110_000: 4e-6}),
    ],
)
def test_the_papers_rates_drop_at_its_steps(name, rates):
    recipe = named(name)
    actual = {step: learning_rate(recipe.optimiser, step, step / recipe.steps) for step in rates}
    assert actual == pytest.approx(rates)


def test_our_rate_warms_up_holds_and_falls_to_zero():
    choice = Recipe().changed({"optimiser.learning_rate": 1}).optimiser
    rates = [learning_rate(choice, step, step / 10_000) for step in (74, 1000, 6000, 10_000)]
    assert rates == pytest.approx([0.5, 1, 0.5, 0])


def test_the_deep_network_has_the_papers_channels():
    network = GaitASMS.of(named("paper-ou-mvlp").network)
    stages = network.fine_stages + network.coarse_stages
    assert [stage.whole.out_channels for stage in stages] == [64, 64, 128, 128]
    assert [(block.conv2.out_channels, block.dilation) for block in network.blocks] == [
        (256, 2),
        (256, 2),
        (256, 4),
    ]


def test_muon_steps_as_pytorchs_does_on_a_matrix():
    torch.manual_seed(0)
    start = torch.randn(24, 4, 3, 1)
    kernel, matrix = torch.nn.Parameter(start.clone()), torch.nn.Parameter(start.flatten(1).clone())
    ours = Muon([kernel], 0.1)
    ours.param_groups[0]["lr"] = 0.01
    theirs = torch.optim.Muon([matrix], 0.01, 0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(4):
        kernel.grad = torch.randn_like(kernel)
        matrix.grad = kernel.grad.flatten(1).clone()
        ours.step()
        theirs.step()
    assert (kernel.flatten(1) - matrix).norm() < 0.03 * (kernel - start).norm()


def test_settings_are_toml_values_or_bare_words():
    texts = ["optimiser.name=adam", "network.dilations = [1, 2]", "loss.margin=.3", "seed=7"]
    recipe = Recipe().changed(dict(map(parse_setting, texts)))
    assert (recipe.optimiser.name, recipe.network.dilations) == ("adam", (1, 2))
    assert (recipe.loss.margin, recipe.seed) == (0.3, 7)


def test_later_steps_win_over_earlier_minutes():
    assert Recipe().changed({"minutes": 5}, {"steps": 9}).minutes == 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learning_rate": 1}, "Is it optimiser.learning_rate"),
        ({"batch": {"size": 1}}, "no field 'batch.size'"),
        ({"batch.clips": 1}, "batch.clips: Input should be greater"),
        ({"batch.bands": 3}, "must divide 32"),
        ({"loss.margin": float("nan")}, "loss.margin"),
        ({"network.strips": True}, "needs batch.bands = 1"),
        ({"network": {"stride": 2, "plain_temporal": True}}, "a stride of 2 needs MSTA"),
    ],
)
def test_a_wrong_field_is_named(changes, message):
    with pytest.raises(TrainingError, match=message):
        Recipe().changed(changes)
