import json
import pickle

import numpy as np
from PIL import Image

from benchmarks.forms import as_video, pngs
from tests import walks
from tests.commands import gaitid, write


def test_a_pickle_that_the_service_refuses_is_taken_once_converted(server, tmp_path):
    content = pickle.dumps(np.pad(walks.normalised() * np.uint8(255), ((0, 0), (0, 0), (10, 10))))
    assert "gaitid convert" in server.post("/inspect", content).json()["detail"]
    source, out = write(tmp_path, {"090.pkl": content}) / "090.pkl", tmp_path / "walk.gait"
    assert "Wrote 48 frames" in gaitid("convert", source, "--out", out).stdout
    converted = server.post("/inspect", out.read_bytes()).json()
    assert converted == server.post("/inspect", walks.upload()).json()

    again = gaitid("convert", source, "--out", out, "--fps", 50)
    assert again.returncode == 1 and "exists" in again.stderr
    assert server.post("/inspect", out.read_bytes()).json() == converted


def test_inspect_says_what_the_service_says(server, tmp_path):
    video = as_video(walks.raw(), fps=30)
    write(tmp_path, {"walk.mp4": video})
    run = gaitid("inspect", tmp_path / "walk.mp4", "--picture", tmp_path / "walk.png")
    assert json.loads(run.stdout) == server.post("/inspect", video).json()["quality"]
    with Image.open(tmp_path / "walk.png") as picture:
        assert picture.size == (16 * 44, 3 * 64)


def test_inspect_fails_with_the_reason(tmp_path):
    run = gaitid("inspect", write(tmp_path, pngs(walks.raw()[:5])))
    assert run.returncode == 4 and run.stderr.startswith("Error: 5 of 5 frames are usable")
