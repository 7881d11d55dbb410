import pytest
import torch

from gaitid.errors import SetupError
from gaitid.offline import plans
from gaitid.offline.plans import plan
from gaitid_model.errors import TrainingError
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.networks.sources import Source
from gaitid_model.networks.weights import load_network, model_id, save_network
from gaitid_model.training.run import Run
from gaitid_model.training.trainer import Job, Trainer
from tests import runs


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path / "run")


def test_fine_tuning_takes_the_recipe_of_the_models_kind(run):
    assert plan(run, None, "dcrm", None, {}).recipe.batch.frames == 96
    with pytest.raises(SetupError, match="Leave out --recipe"):
        plan(run, "dcrm", "small", None, {})


def test_a_joined_model_is_tuned_through_its_join_in_one_band(run):
    recipe = plan(run, None, "base", None, {}).recipe
    assert recipe.network.joined and recipe.batch.bands == 1
    with pytest.raises(TrainingError, match="joined=false drops the join"):
        plan(run, None, "base", None, {"batch.bands": 4})


def test_without_its_join_base_is_the_first_releases_and_trains_in_bands(run, tmp_path):
    (config := tmp_path / "mine.toml").write_text("[network]\njoined = false\n")
    recipe, source, began_as = plan(run, None, "base", config, {})
    assert recipe.batch.bands == 4
    assert model_id(source.weights) == plans.RETIRED["base"][0] != began_as


def test_a_stride_is_taken_only_by_a_model_without_a_join(run):
    thin = plan(run, None, "base", None, {"network.joined": False, "network.stride": 2})
    assert load_network(thin.init.weights).architecture == thin.recipe.network
    assert thin.recipe.network.stride == 2
    for init, changes in (
        ("base", {"network.stride": 2}),
        ("small", {"network.joined": False, "network.stride": 1}),
    ):
        with pytest.raises(SetupError, match="joined=false"):
            plan(run, None, init, None, changes)


def test_a_run_from_a_built_in_model_resumes_after_that_was_replaced(run, small, monkeypatch):
    def train(planned, folder, *interrupted):
        with folder.claimed():
            recipe, *init = planned
            job = Job(folder, recipe, runs.sequences(), [], "walkers", small.manifest.terms, *init)
            return Trainer(job, runs.CPU, runs.Silent()).train(*interrupted)

    torch.manual_seed(0)
    earlier = Source(save_network(GaitASMS(1)), terms=small.manifest.terms)
    options = None, "small", None, {"steps": 4, "batch": runs.TINY["batch"]}
    whole = Run(run.folder.with_name("whole"))
    with monkeypatch.context() as patched:
        patched.setattr(plans, "read_source", lambda _: earlier)
        begun = plan(run, *options)
    assert train(begun, whole) and not train(begun, run, lambda: True)
    monkeypatch.setitem(plans.RETIRED, "small", [model_id(earlier.weights)])
    for _ in range(2):
        assert not train(plan(run, *options), run, lambda: True)
    assert train(plan(run, *options), run) and runs.curve(run.folder) == runs.curve(whole.folder)
