"""Through a service of its own, whose memory and disk can be watched."""

import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.forms import as_npz, as_video, encode
from benchmarks.harness import as_npy
from benchmarks.oversized import OVERSIZED
from gaitid.bench.inputs import as_zip
from gaitid.bench.served import running
from tests import walks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
MB = 2**20


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(tmp_path_factory.mktemp("limits"), model="small") as server:
        yield server


def full_hd(frames):
    """A small person in a large picture, which is quick to make."""
    return np.pad(walks.raw(frames=frames), ((0, 0), (400, 440), (800, 768)))


@pytest.mark.parametrize("case", OVERSIZED)
def test_an_upload_past_a_limit_is_refused_in_little_memory(server, case):
    code, make = OVERSIZED[case]
    upload, before = make(), server.reset_peak_memory()
    answer = server.client.post("/inspect", content=upload)
    assert answer.json()["code"] == code and answer.status_code in (413, 422)
    assert server.peak_memory() - before < 3 * len(upload) + 64 * MB


def test_a_minute_of_1080p_passes_in_little_memory(server):
    stride = [encode(mask > 0) for mask in full_hd(25)]
    upload = as_zip({f"{number}.png": stride[number % 25] for number in range(1500)})
    before = server.reset_peak_memory()
    quality = server.client.post("/inspect", content=upload).json()["quality"]
    assert (quality["frames_received"], quality["frames_dropped"]) == (1500, {})
    assert server.peak_memory() - before < 100 * MB


@pytest.mark.parametrize("save", [as_npz, lambda masks: as_video(masks, preset="ultrafast")])
def test_one_file_of_200_mb_of_frames_is_read_a_frame_at_a_time(server, save):
    upload, before = save(full_hd(100)), server.reset_peak_memory()
    assert server.post("/inspect", upload).json()["quality"]["frames_used"] == 100
    assert server.peak_memory() - before < 100 * MB


def test_nothing_of_an_upload_is_written_to_disk(server):
    def written():
        counters = Path(f"/proc/{server.process.pid}/io").read_text()
        return int(counters.partition("wchar:")[2].split()[0])

    names = {f"../../{number}.png": encode(mask) for number, mask in enumerate(walks.raw())}
    for upload in (as_npy(walks.raw()), as_zip(names), as_video(walks.raw())):
        before, answer = written(), server.post("/inspect", upload)
        assert answer.json()["quality"]["frames_used"] == 48
        headers_and_log = 2000
        assert written() - before - len(answer.content) < headers_and_log < len(upload)
