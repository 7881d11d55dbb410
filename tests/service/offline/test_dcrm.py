import json

import cv2
import numpy as np
import pytest

from gaitid.bench.served import running
from gaitid.errors import SetupError
from gaitid.offline import crossvalidate
from gaitid.offline.data import Data
from gaitid_model.training.folds import VARIANTS
from tests import runs, walks
from tests.commands import gaitid, write


def test_a_run_on_frames_of_88_by_128_learns_and_is_served(tmp_path):
    def pictures(frames):
        doubled = (255 * frames).repeat(2, 1).repeat(2, 2)
        return [cv2.imencode(".png", frame)[1].tobytes() for frame in doubled]

    files = {
        f"{walker:07}/Seq0{take}/{number:08}.png": data
        for walker in range(12)
        for take in range(2)
        for number, data in enumerate(pictures(walks.normalised(walker, take, 30)))
    }
    data, run = write(tmp_path / "data", files), tmp_path / "run"
    options = ["--recipe=dcrm", "--steps=30", "--set=network.width=8", "--set=batch.clips=2"]
    result = gaitid("train", data, *options, "--out", run, cache_dir=tmp_path / "cache")
    assert result.returncode == 0 and "Skipped" not in result.stderr, result.stderr
    losses = np.array(runs.curve(run))[:, 1:].sum(axis=1)
    assert losses[-5:].mean() < losses[:5].mean() - 0.3
    with running(tmp_path, model=run / "bundle") as server:
        for walker in range(100, 104):
            server.enroll(str(walker), walks.upload(walker))
        for walker in range(100, 104):
            answer = server.identify(walks.upload(walker))
            assert answer["subject_id"] == str(walker) and answer["model"].startswith("dcrm-")


def test_the_ablation_scores_every_variant_and_reuses_finished_folds(
    walkers, cache_dir, tmp_path, capsys, monkeypatch
):
    def run(steps=25, **options):
        changes = {"steps": steps, "network.width": 8, "batch": {"subjects": 4, "clips": 2}}
        options = {"folds": 1, "ablation": True, "selection": "0..3", "device": "cpu"} | options
        crossvalidate.crossvalidate(
            Data(walkers, None, cache_dir), tmp_path, changes=changes, **options
        )
        return json.loads((tmp_path / "closed-set.json").read_text())

    first = run()
    assert (first["subjects"], first["sequences"], list(first["variants"])) == (4, 12, [*VARIANTS])
    assert np.mean([found["folds"][0]["recall"] for found in first["variants"].values()]) >= 70
    assert "(+2.6)" in capsys.readouterr().out
    monkeypatch.setattr(crossvalidate, "score_fold", None)
    assert run() == first
    with pytest.raises(TypeError):
        run(steps=26)
    with pytest.raises(SetupError, match="at least 2 subjects"):
        run(selection="1")
