import cv2
import numpy as np
from PIL import Image

from benchmarks.forms import pngs
from gaitid_model.bundle import WEIGHTS
from gaitid_model.explanation import explain
from gaitid_model.networks.weights import load_network
from tests import walks
from tests.commands import gaitid, write


def test_the_maps_light_up_at_the_person(small):
    frames, first, maps = explain(load_network(small.files[WEIGHTS]), walks.normalised(frames=60))
    assert (len(frames), first) == (48, 6)
    near = cv2.dilate(frames[24], np.ones((5, 5), np.uint8)) > 0
    # This model's stem never changes enough to pass the mask's level.
    assert not maps.pop("Edge mask\nof ASRE 1").any() and maps["Edge score\nof ASRE 1"].max() < 0.7
    for title, values in maps.items():
        values = cv2.resize(values[24] - values.min(), (44, 64))
        assert values[near].mean() > 1.5 * values[~near].mean(), title


def test_the_command_draws_a_folder_of_frames(tmp_path):
    walk = write(tmp_path / "walk", pngs(walks.raw(frames=16)))
    result = gaitid("explain", walk, "--model", "small", "--out", tmp_path / "new/why.png")
    assert result.returncode == 0, result.stderr
    assert len(Image.open(tmp_path / "new/why.png").getcolors(2**24)) > 500
