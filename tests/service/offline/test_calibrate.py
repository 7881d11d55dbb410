import pytest
import torch

from gaitid.bench.served import free_port, running
from gaitid_model.bundle import Bundle
from gaitid_model.export import export
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.networks.weights import save_network
from tests import walks
from tests.commands import gaitid, write


def test_weights_become_a_served_bundle_through_export_and_calibrate(tmp_path):
    torch.manual_seed(0)
    weights, raw, ready = tmp_path / "weights", tmp_path / "raw", tmp_path / "ready"
    weights.write_bytes(save_network(GaitASMS(2)))
    data = {f"{n}/{take}.npy": walks.upload(n, take, 20) for n in range(24) for take in range(2)}
    write(tmp_path / "data", data | {"0/broken.npy": b"?"})

    assert "graph is within" in gaitid("export", weights, "--out", raw, "--terms", "Ours").stdout
    refused = gaitid("serve", "--model", raw, "--data-dir", tmp_path, "--port", free_port())
    assert refused.returncode == 1 and "gaitid calibrate" in refused.stderr
    result = gaitid("calibrate", tmp_path / "data", "--model", raw, "--out", ready)
    assert "48 sequences of 24 subjects" in result.stdout and "broken.npy" in result.stderr
    assert "too few to measure that rate, which takes 300" in result.stdout

    assert Bundle.load(ready).manifest.terms == "Ours"
    with running(tmp_path, model=ready, data_dir=tmp_path / "served") as server:
        assert server.enroll("one", walks.upload())["model"] == Bundle.load(raw).manifest.model_id
        assert server.identify(walks.upload())["subject_id"] == "one"


def test_a_requested_rate_is_refused_on_too_few_walks_and_else_is_what_is_served(walkers, tmp_path):
    raw, ready = tmp_path / "raw", tmp_path / "ready"
    export(save_network(GaitASMS(1)), origin="", terms="")[0].save(raw)
    command = ["calibrate", walkers, "--model", raw, "--out", ready, "--false-match-rate"]
    refusal = gaitid(*command, 0.001).stderr
    assert "90 sequences are too few for a false match rate of 0.001, which needs 3,000" in refusal
    assert "for a false match rate of 5%" in gaitid(*command, 0.05).stdout
    with running(tmp_path, model=ready) as server:
        served = server.identify(walks.upload())["threshold"]
    assert served == pytest.approx(Bundle.load(ready).calibration.strangers.threshold(0.05, 0, 0))
