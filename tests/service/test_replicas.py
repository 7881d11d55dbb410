"""Two processes on one PostgreSQL."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from benchmarks.harness import new_database, short_walk
from benchmarks.writers import ENROLLING, QUICK, SEARCHING, Writers
from gaitid.bench.served import running
from tests.conftest import require


@pytest.fixture(scope="module")
def replicas(tmp_path_factory):
    """They start at once, on an empty database, and share the folder that gets the first key."""
    admin, folder = os.environ.get("GAITID_TEST_POSTGRES"), tmp_path_factory.mktemp("replicas")
    require(admin, "GAITID_TEST_POSTGRES, the URL of a PostgreSQL where it may create databases")
    with new_database(admin) as url, ExitStack() as started, ThreadPoolExecutor(2) as threads:
        starts = [running(folder, model="small", database_url=url) for _ in range(2)]
        yield list(threads.map(started.enter_context, starts))


def found(server, gallery):
    candidates = server.identify(short_walk(0), gallery=gallery)["candidates"]
    return {candidate["subject_id"]: candidate["template_id"] for candidate in candidates}


def enroll(server, gallery, subject_id, walk=0):
    return server.enroll(subject_id, short_walk(walk), gallery=gallery)["template_id"]


def test_concurrent_starts_agree_on_one_schema_and_one_key(replicas):
    one, other = replicas
    assert one.client.headers["authorization"] == other.client.headers["authorization"]
    for replica in replicas:
        keys = replica.client.get("/keys").json()["keys"]
        assert [key["generated"] for key in keys].count(True) == 1
    assert (
        one.client.get("/check").json()["versions"] == other.client.get("/check").json()["versions"]
    )


def test_the_next_search_elsewhere_sees_an_enrolment_a_merge_and_a_delete(replicas, gallery):
    one, other = replicas
    first = enroll(one, gallery, "first")
    assert found(other, gallery) == {"first": first}

    second = enroll(one, gallery, "second", 1)
    assert found(other, gallery) == {"first": first, "second": second}

    place = {"gallery": gallery}
    merge = one.client.post("/subjects/second/merge", params=place, json={"source": "first"})
    merge.raise_for_status()
    assert found(other, gallery) == {"second": first}

    one.client.delete("/subjects/second", params=place).raise_for_status()
    assert found(other, gallery) == {}


def test_a_deleted_gallery_is_gone_elsewhere_and_its_name_starts_empty(replicas, gallery):
    one, other = replicas
    enroll(one, gallery, "old")
    assert found(other, gallery).keys() == {"old"}

    one.client.delete(f"/galleries/{gallery}").raise_for_status()
    refusal = other.post("/identify", short_walk(0), gallery=gallery)
    assert (refusal.status_code, refusal.json()["code"]) == (404, "gallery_not_found")

    enroll(one, gallery, "new")
    assert found(other, gallery).keys() == {"new"}


def test_a_key_works_elsewhere_at_once_and_is_refused_once_revoked(replicas):
    one, other = replicas
    key = one.client.post("/keys", json={"role": "identify"}).json()
    headers = {"Authorization": f"Bearer {key['key']}"}
    assert other.client.get("/galleries", headers=headers).status_code == 200
    one.client.delete(f"/keys/{key['key_id']}").raise_for_status()
    assert other.client.get("/galleries", headers=headers).status_code == 401


def test_one_request_sent_to_both_at_once_is_carried_out_once(replicas, gallery):
    def send(replica):
        headers = {"Idempotency-Key": gallery}
        return replica.client.post("/galleries", json={"name": gallery}, headers=headers)

    with ThreadPoolExecutor(6) as threads:
        assert {response.status_code for response in threads.map(send, replicas * 3)} == {201}
    entries = replicas[0].client.get("/audit", params={"gallery": gallery}).json()["entries"]
    assert [entry["action"] for entry in entries] == ["create_gallery"]


def test_among_concurrent_writers_each_sees_its_last_write_on_the_other_replica(replicas):
    # Few subjects, so that a search returns all of them.
    writers = Writers(replicas[0], [ENROLLING, SEARCHING, SEARCHING, QUICK, QUICK], most=5)
    with writers.writing(*replicas):
        for _ in range(3):
            writers.wait_for("search", "import", "delete")
    for replica in replicas:
        writers.verify(replica)
    assert writers.violations == []
    assert not writers.failures()
