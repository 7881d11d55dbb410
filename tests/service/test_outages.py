"""A database that stops, or has no room, under load. `benchmarks.outages` fills real disks."""

import pytest

from benchmarks.outages import endure, postgres_limited, sqlite_limited, stopped, writers_for
from benchmarks.postgres import private_cluster, programs
from gaitid.bench.served import running
from tests.conftest import require

SEGMENT_MB = 1


@pytest.fixture(scope="module")
def cluster():
    require(programs(), "PostgreSQL's server programs in /usr/lib/postgresql")
    with private_cluster(f"--wal-segsize={SEGMENT_MB}") as cluster:
        yield cluster


@pytest.fixture(scope="module")
def server(tmp_path_factory, cluster):
    folder = tmp_path_factory.mktemp("outages")
    # Its embeddings are the largest, and it is the fastest, so its tables soon fill a segment.
    with running(folder, model="dcrm", database_url=cluster.url) as server:
        yield server


@pytest.fixture(scope="module")
def writers(server):
    return writers_for(server)


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_of_postgres_gives_503_and_harms_no_write(server, writers, cluster, mode):
    outage = endure(server, writers, stopped(cluster, mode))
    assert outage.violations == []
    assert all("unreachable" in cause for cause in outage.causes)


def test_postgres_without_room_gives_503_and_harms_no_write(server, writers, cluster):
    outage = endure(server, writers, postgres_limited(cluster, SEGMENT_MB * 2**20))
    assert outage.violations == []


def test_sqlite_without_room_gives_503_and_harms_no_write(tmp_path):
    with running(tmp_path, model="small") as server:
        writers = writers_for(server)
        # Room for a few writes, so that the limit falls inside one.
        outage = endure(server, writers, sqlite_limited(server, 2**20))
        writers.verify_erasure(tmp_path / "data")
    assert writers.violations == []
    assert all("cannot be read or written" in cause for cause in outage.causes)
