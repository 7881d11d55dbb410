"""One service for each database. Its tests keep apart by the names of their galleries."""

import os

import pytest

from benchmarks.harness import new_database
from tests.conftest import require
from tests.served import as_export, lines_of, ok, serving, subject_lines, walk


@pytest.fixture(scope="session")
def on_sqlite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("on-sqlite")
    with serving(folder, f"sqlite:///{folder}/data/gaitid.db") as served:
        yield served


@pytest.fixture(scope="session")
def on_postgres(tmp_path_factory):
    admin = os.environ.get("GAITID_TEST_POSTGRES")
    require(admin, "GAITID_TEST_POSTGRES, the URL of a PostgreSQL where it may create databases")
    with new_database(admin) as url, serving(tmp_path_factory.mktemp("on-postgres"), url) as served:
        yield served


@pytest.fixture(params=["sqlite", "postgres"])
def api(request):
    return request.getfixturevalue(f"on_{request.param}")


@pytest.fixture(scope="session")
def embedded(on_sqlite):
    """An export's line for each (walker, take). Importing one is much quicker than enrolling it."""
    takes = [(1, 0), (1, 1), (2, 0)]
    for take in takes:
        on_sqlite.enroll("any", walk(*take), gallery="embedded")
    return dict(zip(takes, lines_of(on_sqlite.export("embedded"))[1:], strict=True))


@pytest.fixture(scope="session")
def two_walkers(embedded):
    """An export. `one` has takes 0 and 1 of walker 1, and `two` has take 0 of walker 2."""
    one = subject_lines("one", embedded[1, 0], embedded[1, 1], name="First", metadata={"a": 1})
    return as_export(one + subject_lines("two", embedded[2, 0], metadata={"a": 2, "b": 2}))


@pytest.fixture
def client(api, gallery, two_walkers):
    """It names the test's gallery, which holds the two walkers, in every query."""
    ok(api.load(gallery, two_walkers))
    with api.connect(gallery=gallery) as client:
        yield client
