"""Decoding in processes, as a service on a GPU does by default."""

import os
import signal
from pathlib import Path

import pytest

from benchmarks.harness import eventually
from gaitid.bench.inputs import as_zip, drawn
from gaitid.bench.served import running
from tests import walks


def decoders(server):
    threads = Path(f"/proc/{server.process.pid}/task").glob("*/children")
    children = (int(child) for listing in threads for child in listing.read_text().split())
    return [pid for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def is_gone(pid):
    try:
        return "\nState:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


@pytest.fixture(scope="module")
def pooled(tmp_path_factory):
    with running(tmp_path_factory.mktemp("pooled"), model="small", decoders=2) as server:
        yield server


def test_processes_give_the_answers_and_refusals_that_threads_give(pooled, server):
    [walk] = drawn(1)
    uploads = as_zip(walk.files), walks.upload(frames=5), as_zip(walk.files)[:-40], b"text"
    for upload, status in zip(uploads, (200, 422, 422, 415), strict=True):
        ours, theirs = (one.post("/inspect", upload) for one in (pooled, server))
        assert (ours.status_code, ours.json()) == (status, theirs.json())
    tree = {f"{subject}/{name}": data for subject in "ab" for name, data in walk.files.items()}
    assert pooled.post("/enroll/bulk", as_zip(tree)).json()["enrolled"] == 2


def test_they_load_neither_the_model_nor_an_index(pooled):
    libraries = [Path(f"/proc/{pid}/maps").read_text() for pid in decoders(pooled)]
    assert len(libraries) == 2
    assert not any(name in text for text in libraries for name in ("onnxruntime", "faiss"))


def test_one_that_dies_is_replaced_and_none_outlives_a_killed_service(tmp_path):
    with running(tmp_path, model="small", decoders=1) as server:
        [first] = decoders(server)
        os.kill(first, signal.SIGTERM)  # As systemd sends it to every process, for a drain.
        assert server.post("/inspect", walks.upload()).status_code == 200
        os.kill(first, signal.SIGKILL)
        statuses = [server.post("/inspect", walks.upload()).status_code for _ in range(2)]
        assert statuses == [503, 200]
        [second] = decoders(server)
        server.process.kill()
        assert eventually(lambda: is_gone(second))
