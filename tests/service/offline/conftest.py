import pytest

from tests import walks
from tests.commands import write


@pytest.fixture(scope="package")
def walkers(tmp_path_factory):
    """30 drawn people with three walks each, and one broken file."""
    files = {f"{n}/{take}.npy": walks.upload(n, take, 30) for n in range(30) for take in range(3)}
    return write(tmp_path_factory.mktemp("walkers"), files | {"0/broken.npy": b"?"})


@pytest.fixture(scope="package")
def cache_dir(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")
