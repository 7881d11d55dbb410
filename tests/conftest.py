import os
import subprocess
import sys
import uuid
from collections import Counter
from pathlib import Path

import pytest

from benchmarks.harness import new_database
from gaitid.bench.served import running
from gaitid_model.bundle import Bundle
from tests.galleries import opened, points

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_collection_modifyitems(items):
    """Long files first, so that parallel workers end together. Installing is the longest."""
    sizes = Counter(item.path for item in items)
    items.sort(key=lambda item: (item.path.name != "test_install.py", -sizes[item.path]))


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def shared():
    require(SHARED.is_dir(), "the CASIA silhouettes and starter weights in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def casia(shared, tmp_path_factory):
    """CASIA-A, and subjects 075 and 100–124 of CASIA-B, as folders."""
    folder = tmp_path_factory.mktemp("casia")
    subjects = ["075", *map(str, range(100, 125))]
    subprocess.run([sys.executable, shared / "tools/unpack_data.py", folder, *subjects], check=True)
    return folder


@pytest.fixture(scope="session")
def small():
    return Bundle.load("small")


@pytest.fixture
def postgres():
    """The URL of a new, empty database."""
    admin = os.environ.get("GAITID_TEST_POSTGRES")
    require(admin, "GAITID_TEST_POSTGRES, the URL of a PostgreSQL where it may create databases")
    with new_database(admin) as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    return f"sqlite:///{tmp_path}/gallery.db"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One service for the tests that need no settings of their own."""
    with running(tmp_path_factory.mktemp("server"), model="small") as server:
        yield server


@pytest.fixture
def service(tmp_path, database_url):
    with opened(tmp_path, database_url) as service:
        yield service


@pytest.fixture(scope="session")
def embeddings(small):
    return points(small)


@pytest.fixture
def gallery():
    return uuid.uuid4().hex
