import shutil
from pathlib import Path

import pytest


@pytest.fixture
def first_revision(tmp_path):
    return shutil.copytree(Path(__file__).parent / "revision-0001", tmp_path / "data")
