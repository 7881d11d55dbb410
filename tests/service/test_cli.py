import subprocess
import sys

import pytest
import torch

from benchmarks.harness import as_zip, environment, free_port, running
from gaitid.datasets.layouts import find_sequences
from gaitid.errors import SetupError
from gaitid_model.bundle import Bundle
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.networks.weights import save_network
from tests import walks


def gaitid(*arguments):
    command = [sys.executable, "-m", "gaitid", *map(str, arguments)]
    return subprocess.run(command, env=environment(), capture_output=True, text=True, timeout=200)


def write(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)


def test_weights_become_a_served_bundle_through_export_and_calibrate(tmp_path):
    torch.manual_seed(0)
    weights, raw, ready = tmp_path / "weights", tmp_path / "raw", tmp_path / "ready"
    weights.write_bytes(save_network(GaitASMS(4)))
    data = {f"{n}/{take}.npy": walks.upload(n, take, 20) for n in range(24) for take in range(2)}
    write(tmp_path / "data", data | {"0/broken.npy": b"?"})

    assert "graph is within" in gaitid("export", weights, "--out", raw, "--terms", "Ours").stdout
    refused = gaitid("serve", "--model", raw, "--data-dir", tmp_path, "--port", free_port())
    assert refused.returncode == 1 and "gaitid calibrate" in refused.stderr
    result = gaitid("calibrate", tmp_path / "data", "--model", raw, "--out", ready)
    assert "48 sequences of 24 subjects" in result.stdout and "broken.npy" in result.stderr

    assert Bundle.load(ready).manifest.terms == "Ours"
    with running(tmp_path, model=ready, data_dir=tmp_path / "served") as server:
        assert server.enroll("one", walks.upload())["model"] == Bundle.load(raw).manifest.model_id
        assert server.identify(walks.upload())["subject_id"] == "one"


def test_a_data_set_may_mix_frame_folders_zips_and_arrays(tmp_path):
    frames = walks.pngs(walks.raw(frames=16))
    write(tmp_path / "p2/walk/view", frames | {".DS_Store": b"?"})
    write(tmp_path, {"p9/a.zip": as_zip(frames), "p10/w/b.npy": walks.upload(frames=16)})
    write(tmp_path, {"p11/c.npy": b"?", "README": b"?"})
    entries = find_sequences(tmp_path, "p2..p10")
    assert [entry.subject for entry in entries] == ["p2", "p9", "p10"]
    for entry in entries:
        assert (entry.read().frames == walks.normalised(frames=16)).all()
    with pytest.raises(SetupError, match="no subject 'p3'"):
        find_sequences(tmp_path, "p2,p3")
