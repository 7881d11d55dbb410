import json
import shutil
import signal
import time

import numpy as np
import pytest

from gaitid.bench.served import running
from gaitid_model.bundle import Bundle
from tests import runs, walks
from tests.commands import finish, gaitid, start, write

TINY = [
    f"--set={setting}"
    for setting in (
        "network.width=1",
        "batch.subjects=4",
        "batch.clips=2",
        "batch.frames=4",
        "running.validation_sequences=12",
    )
]
TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]


@pytest.fixture(scope="module")
def trained(walkers, cache_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    config = folder / "mine.toml"
    config.write_text(
        "steps = 9\r\n[network]\r\nwidth = 2\r\n[batch]\r\nframes = 4\r\n", "utf-8-sig"
    )
    options = ["--recipe=gaitasms-small", "--steps=60", f"--config={config}", "--terms=Ours."]
    result = gaitid("train", walkers, *options, "--out", folder / "run", cache_dir=cache_dir)
    assert result.returncode == 0, result.stderr
    return folder / "run", result


def test_a_run_learns_and_reports_what_it_skipped(trained):
    run, result = trained
    losses = np.array(runs.curve(run))[:, 1:].sum(axis=1)
    assert len(losses) == 60 and losses[-10:].mean() < losses[:10].mean() - 0.1
    assert "Skipped 1 of 91" in result.stderr and "broken.npy" in (run / "skipped.txt").read_text()
    assert "network.width = 2" in (run / "recipe.toml").read_text()


def test_its_bundle_identifies_people_that_it_never_saw(trained, tmp_path):
    with running(tmp_path, model=trained[0] / "bundle") as server:
        for walker in range(100, 106):
            server.enroll(str(walker), walks.upload(walker))
        found = {str(n): server.identify(walks.upload(n, take=1)) for n in range(100, 110)}
    enrolled = list(found)[:6]
    assert [found[name]["candidates"][0]["subject_id"] for name in enrolled] == enrolled
    assert all(answer["subject_id"] in (name, None) for name, answer in found.items())
    assert sum(answer["decision"] == "match" for answer in found.values()) >= 4


def test_evaluate_leaves_out_the_runs_training_subjects(trained, walkers, cache_dir, tmp_path):
    options = ["--model", trained[0] / "checkpoint.pt", "--out", tmp_path]
    result = gaitid("evaluate", walkers, *options, cache_dir=cache_dir)
    assert "Leaving out the 20 subjects" in result.stderr
    evaluation = json.loads((tmp_path / "scores.json").read_text())
    assert evaluation["model"] == Bundle.load(trained[0] / "bundle").manifest.model_id
    assert evaluation["scores"]["counts"]["subjects"] == 10 and evaluation["scores"]["rank1"] > 80


def test_a_tuned_model_and_its_calibration_remember_the_first_runs_subjects(
    trained, walkers, cache_dir, tmp_path
):
    first = json.loads((trained[0] / "partition.json").read_text())
    names = first["TRAIN_SET"][:3] + first["TEST_SET"][:3]
    for name in names:
        shutil.copytree(walkers / name, tmp_path / "data" / name)
    options = ["--init", trained[0], "--steps=1", *TINY[1:], "--out", tmp_path / "run"]
    assert gaitid("train", tmp_path / "data", *options, cache_dir=cache_dir).returncode == 0
    assert json.loads((tmp_path / "run/partition.json").read_text())["TEST_SET"] == names[3:]
    result = gaitid("calibrate", walkers, "--model", tmp_path / "run", "--out", tmp_path / "new")
    assert "Leaving out the 20 subjects" in result.stderr and "of 10 subjects" in result.stderr


def test_fine_tuning_starts_from_a_bundle_and_inherits_its_terms(small, cache_dir, tmp_path):
    files = {f"{n}/{take}.npy": walks.upload(n, take, 16) for n in range(5) for take in range(2)}
    options = ["--init=small", "--steps=2", *TINY[1:], "--out", tmp_path / "run"]
    result = gaitid("train", write(tmp_path / "data", files), *options, cache_dir=cache_dir)
    assert "After step 0" in result.stderr and "tightened by 27%" in result.stderr
    tuned = Bundle.load(tmp_path / "run/bundle")
    assert tuned.manifest.terms == small.manifest.terms
    assert small.manifest.model_id in tuned.manifest.origin != tuned.manifest.model_id
    assert np.corrcoef(tuned.known_answer[1].ravel(), small.known_answer[1].ravel())[0, 1] > 0.7


def test_two_processes_follow_the_curve_of_one_with_two_passes(
    walkers, cache_dir, tmp_path, monkeypatch
):
    # As torchrun sets it. Other threads round differently, and training amplifies that.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    def curve(name, *options, launcher=()):
        arguments = ["train", walkers, "--steps=5", *TINY, *options, "--out", tmp_path / name]
        result = gaitid(*arguments, launcher=launcher, cache_dir=cache_dir)
        assert result.returncode == 0 and result.stdout.count("Wrote") == 1, result.stderr
        return runs.curve(tmp_path / name)

    together = curve("two", launcher=[*TORCHRUN, "--nproc-per-node=2"])
    np.testing.assert_allclose(together, curve("one", "--set=running.passes=2"), rtol=2e-3)


def test_a_run_survives_ctrl_c_and_a_kill(walkers, cache_dir, tmp_path):
    run = tmp_path / "run"
    options = ["train", walkers, "--steps=20", *TINY, "--set=running.checkpoint_seconds=0"]
    for number, step in ((signal.SIGINT, 3), (signal.SIGKILL, 10)):
        process = start(*options, "--out", run, cache_dir=cache_dir)
        log = run / "metrics.jsonl"
        while process.poll() is None and not (log.exists() and log.read_text().count("\n") > step):
            time.sleep(0.01)
        process.send_signal(number)
        assert finish(process).returncode == {signal.SIGINT: 130, signal.SIGKILL: -9}[number]
    assert not (run / "bundle").exists()
    assert "Resuming after" in gaitid(*options, "--out", run, cache_dir=cache_dir).stderr
    gaitid(*options, "--out", tmp_path / "whole", cache_dir=cache_dir)
    assert runs.curve(run) == runs.curve(tmp_path / "whole")


def test_nan_ends_the_command_with_a_message_and_no_bundle(walkers, cache_dir, tmp_path):
    options = [*TINY, "--set=optimiser.learning_rate=1e30", "--out", tmp_path]
    result = gaitid("train", walkers, *options, cache_dir=cache_dir)
    assert result.returncode == 1 and "Error: By step" in result.stderr
    assert not (tmp_path / "bundle").exists()


def test_too_few_subjects_are_refused_before_anything_is_written(cache_dir, tmp_path):
    data = write(tmp_path / "data", {f"{n}/w.npy": b"" for n in range(4)})
    result = gaitid("train", data, "--out", tmp_path / "run", cache_dir=cache_dir)
    assert "needs 2, and 3 more for the threshold" in result.stderr
    assert not (tmp_path / "run").exists()
