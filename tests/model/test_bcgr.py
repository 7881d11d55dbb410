import numpy as np
import pytest
import torch

from gaitid_model.gei import gei
from gaitid_model.networks.bcgr import RIDGE, bcgr
from tests import walks


def slowly(image):
    """Ridge regression as least squares, a pixel at a time."""
    padded = np.pad(image.astype(np.float64), 4)

    def patch(y, x):
        return padded[y + 3 : y + 6, x + 3 : x + 6].ravel()

    maps = np.zeros((*image.shape, 52))
    for y, x in np.ndindex(image.shape):
        values = [image[y, x]]
        for radius in (1, 2, 3):
            span = range(-radius, radius + 1)
            around = [(a, b) for a in span for b in span if max(abs(a), abs(b)) == radius]
            neighbours = np.stack([patch(y + a, x + b) for a, b in around], axis=1)
            system = np.vstack([neighbours, np.sqrt(RIDGE) * np.eye(len(around))])
            weights = np.linalg.lstsq(system, np.pad(patch(y, x), (0, len(around))))[0]
            values += [*weights, np.linalg.norm(patch(y, x) - neighbours @ weights)]
        maps[y, x] = values
    return maps


@pytest.mark.parametrize(
    "image",
    [
        gei(walks.normalised()),
        np.random.default_rng(0).random((11, 9), np.float32),
        np.ones((9, 10), np.float32),
    ],
    ids=["walker", "noise", "flat"],
)
def test_it_agrees_with_least_squares_at_every_pixel(image):
    batch = torch.from_numpy(np.stack([np.zeros_like(image), image]))
    blank, found = bcgr(batch).numpy()
    np.testing.assert_allclose(found, slowly(image), atol=1e-4)
    assert not blank.any()


def test_training_in_bf16_leaves_the_equations_in_fp32():
    image = torch.from_numpy(gei(walks.normalised()))[None]
    with torch.autocast("cpu", torch.bfloat16):
        rough = bcgr(image)
    assert torch.equal(rough, bcgr(image))
