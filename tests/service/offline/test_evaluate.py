import json
from itertools import islice
from pathlib import Path

import pytest

from gaitid.offline import evaluate as command
from gaitid.offline.data import Data
from gaitid.offline.models import Model
from gaitid.settings import Settings
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.networks.sources import read_source
from gaitid_model.networks.weights import save_network
from tests.commands import gaitid, write


def test_a_folder_named_like_a_built_in_model_is_that_folder(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small.save(tmp_path / "base")
    assert Model(Settings(model="./base"), "windows").id == small.manifest.model_id
    assert read_source("./base") == read_source(Path("base")) == read_source("small")
    assert read_source("base") != read_source("small")


def test_an_interrupted_evaluation_resumes_and_a_repeated_one_embeds_nothing(walkers, tmp_path):
    write(tmp_path, {"weights": save_network(GaitASMS(1))})
    model = Model(Settings(model=str(tmp_path / "weights"), device="cpu"), "whole")
    embed, counts = model.embed, []

    def run(most=None):
        def some(sequences):
            counts.append(len(sequences := list(sequences)))
            yield from islice(embed(sequences), most)
            if most:
                raise KeyboardInterrupt

        model.embed, data = some, Data(walkers, 25, tmp_path / "cache")
        defaults = dict.fromkeys(["protocol_name", "gallery_walks", "partition_file"])
        command.evaluate(data, model, tmp_path, selection="1..4", **defaults)
        return (tmp_path / "scores.json").read_text()

    with pytest.raises(KeyboardInterrupt):
        run(most=5)
    assert run() == run() and counts == [12, 7]


@pytest.mark.parametrize("pooling", ["windows", "whole"])
def test_real_walks_are_scored_under_casia_bs_protocol(casia, cache_dir, tmp_path, pooling):
    files = {
        f"{subject}/{walk}/{view}.npy": casia / f"casia-b/{subject}/{walk}/{view}/{view}.npy"
        for subject in ("100", "101", "102")
        for walk in ("nm-01", "nm-05")
        for view in ("054", "090")
    }
    data = write(tmp_path / "data", {name: path.read_bytes() for name, path in files.items()})
    options = ["--model=small", f"--pooling={pooling}", "--out", tmp_path]
    result = gaitid("evaluate", data, *options, cache_dir=cache_dir)
    scores = json.loads((tmp_path / "scores.json").read_text())["scores"]
    assert (scores["protocol"], scores["rank1"], scores["comparable"]) == ("casia-b", 100, False)
    assert "97.9" in result.stdout and "<svg" in (tmp_path / "report.html").read_text("utf-8")
