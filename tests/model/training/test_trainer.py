import shutil
import tomllib
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import torch

from gaitid_model.errors import TrainingError
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.networks.sources import Source, read_source
from gaitid_model.networks.weights import load_network, save_network
from gaitid_model.sequences import Packed
from gaitid_model.training import objective
from gaitid_model.training.learner import Learner
from gaitid_model.training.recipes import named
from gaitid_model.training.run import Run
from tests import runs

# A checkpoint after three steps, with the recipe and the log of all six.
STORED = Path(__file__).parent / "run-format-1"


def after(steps):
    done = count(1)
    return lambda: next(done) >= steps


@pytest.mark.parametrize("name", ["gaitasms-base", "paper-casia-b"])
def test_a_resumed_run_continues_the_same_curve_to_the_same_weights(tmp_path, name):
    whole, parts = tmp_path / "whole", tmp_path / "parts"
    assert runs.trainer(whole, name=name).train()
    assert not runs.trainer(parts, name=name).train(after(2))
    Run(parts).log({"step": 3, "triplet": 0, "classes": 0})
    assert runs.trainer(parts, {"running.checkpoint_seconds": 0}, name=name).train()
    assert runs.curve(parts) == runs.curve(whole) and len(runs.curve(whole)) == 6
    assert read_source(parts) == read_source(whole)


def test_a_checkpoint_of_format_1_resumes_along_its_recorded_curve(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    recorded, recipe = runs.curve(tmp_path), tomllib.loads(Run(tmp_path).recipe.read_text())
    assert "for 3 steps" in read_source(tmp_path).origin
    with pytest.raises(TrainingError, match=r"augmentation\.camera was 0\.0"):
        runs.trainer(tmp_path, recipe | {"augmentation.camera": 0.5})
    assert runs.trainer(tmp_path, recipe).train()
    # Another processor rounds differently, and training amplifies that.
    np.testing.assert_allclose(runs.curve(tmp_path), recorded, rtol=2e-2)


def test_an_earlier_releases_run_resumes_on_frames_that_are_read_differently(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    recipe = tomllib.loads(Run(tmp_path).recipe.read_text())
    trimmed = [Packed.of(s.label, s.frames()[1:]) for s in runs.sequences()]
    monkeypatch.setattr(runs, "sequences", lambda: trimmed[:-2])
    with pytest.raises(TrainingError, match="the training data was"):
        runs.trainer(tmp_path, recipe)
    monkeypatch.setattr(runs, "sequences", lambda: trimmed)
    assert runs.trainer(tmp_path, recipe).train()
    assert runs.curve(tmp_path)[:3] == runs.curve(STORED)[:3] and len(runs.curve(tmp_path)) == 6


def test_a_run_is_not_resumed_with_another_recipe(tmp_path):
    runs.trainer(tmp_path).train(after(1))
    before = Run(tmp_path).checkpoint.read_bytes(), runs.log(tmp_path)
    with pytest.raises(TrainingError, match="seed was 0, and is now 1"):
        runs.trainer(tmp_path, {"seed": 1})
    assert (Run(tmp_path).checkpoint.read_bytes(), runs.log(tmp_path)) == before


def test_a_run_is_not_resumed_on_other_frames_of_the_same_names(tmp_path, monkeypatch):
    runs.trainer(tmp_path).train(after(1))
    mirrored = [Packed.of(s.label, s.frames()[:, :, ::-1]) for s in runs.sequences()]
    monkeypatch.setattr(runs, "sequences", lambda: mirrored)
    with pytest.raises(TrainingError, match="the training data was"):
        runs.trainer(tmp_path)


def test_a_failed_write_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    runs.trainer(tmp_path).train(after(1))

    def fill_the_disk(content, file):
        file.write(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(torch, "save", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        runs.trainer(tmp_path).train()
    assert "for 1 steps" in read_source(tmp_path).origin


def test_a_time_budget_ends_the_run_with_the_rate_decayed(tmp_path):
    assert runs.trainer(tmp_path, {"minutes": 0.03, "optimiser.learning_rate": 0.01}).train()
    *_, before, last = log = runs.log(tmp_path)
    assert before["seconds"] < 1.8 <= last["seconds"]
    assert last["learning_rate"] == pytest.approx(
        0.01 * min(1, (1 - before["seconds"] / 1.8) / 0.8)
    )
    assert [row["step"] for row in log] == list(range(1, len(log) + 1))


def test_a_diverging_run_stops_at_once_and_saves_no_such_weights(tmp_path):
    changes = {"optimiser.learning_rate": 1e30, "steps": 10**6, "running.checkpoint_seconds": 0}
    with pytest.raises(TrainingError, match=r"By step \d, the loss or the weights became NaN"):
        runs.trainer(tmp_path, changes).train()
    saved = torch.load(Run(tmp_path).checkpoint)["objective"]
    assert all(tensor.isfinite().all() for tensor in saved.values())


def test_collapsed_embeddings_stop_the_run(tmp_path):
    network = GaitASMS(1)
    network.norm.weight.data.fill_(1e-5)
    with pytest.raises(TrainingError, match="By step 1, the embeddings collapsed"):
        runs.trainer(tmp_path, init=Source(save_network(network))).train()


def test_frozen_tensors_keep_their_values(tmp_path):
    start = Source(save_network(GaitASMS(1)))
    runs.trainer(tmp_path, {"optimiser.frozen": ["asre1", "gem_p"]}, init=start).train()
    before, now = (load_network(source.weights) for source in (start, read_source(tmp_path)))
    assert now.gem_p == 6.5 and now.asre1.whole.weight.equal(before.asre1.whole.weight)
    assert not now.asre2.whole.weight.equal(before.asre2.whole.weight)
    with pytest.raises(TrainingError, match="'asre' is none of"):
        runs.trainer(tmp_path / "other", {"optimiser.frozen": ["asre"]})


def test_held_out_subjects_are_validated_on_the_way_and_set_the_threshold(tmp_path):
    held_out = runs.sequences(range(10, 13))
    trainer = runs.trainer(tmp_path, {"running.validation_steps": 4}, held_out=held_out)
    trainer.train()
    strangers = trainer.bundle().calibration.strangers
    assert [row["step"] for row in runs.log(tmp_path) if "rank1" in row] == [4, 6]
    assert (strangers.subjects, strangers.sequences) == (3, 6) and strangers.margin > 0.25


def test_a_batch_too_large_for_the_memory_goes_through_in_passes(monkeypatch):
    def passes():
        recipe = named("paper-casia-b").changed({"network.width": 1})
        return Learner(recipe, runs.sequences(), runs.CPU).objective.passes

    assert passes() == 1
    monkeypatch.setattr(objective, "CPU_MEMORY", 50 * 2**20)
    assert passes() in (4, 8, 16)


def test_a_folder_is_for_one_run_at_a_time_and_no_other_files(tmp_path):
    run = Run(tmp_path / "run")
    with run.claimed(), pytest.raises(TrainingError, match="Another process"), run.claimed():
        pass
    (tmp_path / "metrics.jsonl").write_text("Another tool's.")
    with pytest.raises(TrainingError, match="holds other files"), Run(tmp_path).claimed():
        pass
    run.bundle.mkdir()
    with pytest.raises(TrainingError, match="is finished"), run.claimed():
        pass


def test_a_failure_to_compile_names_the_way_round_it(tmp_path, monkeypatch):
    def no_compiler(*_):
        raise RuntimeError("Failed to find C compiler")

    broken = torch.compile(objective.unpack, backend=no_compiler)
    monkeypatch.setattr(objective, "unpack", broken)
    with pytest.raises(TrainingError, match=r"(?s)find C compiler.*running.compile=false"):
        runs.trainer(tmp_path).train()
