import numpy as np
import pytest
from PIL import Image

from tests import walks


@pytest.fixture(scope="session", params=["generated", "real"])
def masks(request):
    """Twenty raw frames of 0 and 255."""
    if request.param == "generated":
        return walks.raw(frames=20)
    paths = sorted((request.getfixturevalue("casia") / "casia-a/a01/walk-1/side").iterdir())
    return np.stack([np.asarray(Image.open(path)) for path in paths[20:40]])
