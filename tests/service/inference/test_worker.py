import threading
from contextlib import closing

import numpy as np
import pytest
import torch

from gaitid.errors import SetupError, Unavailable
from gaitid.inference import device
from gaitid.inference.worker import Worker
from gaitid_model.bundle import KNOWN_ANSWER, WEIGHTS, Bundle, pack_known_answer
from gaitid_model.networks.weights import load_network
from gaitid_model.session import Session
from gaitid_model.windows import pool_windows
from tests import walks


def test_batches_across_requests_give_each_the_mean_of_its_own_windows(small, monkeypatch):
    monkeypatch.setitem(device.BATCH_SIZES, "cpu", (1, 2, 4))
    sequences = [
        walks.normalised(1, frames=101),
        walks.normalised(2, frames=30),
        walks.normalised(3),
    ]
    windows = [
        [sequences[0][start : start + 48] for start in (0, 26, 53)],
        [np.concatenate([sequences[1], sequences[1][:18]])],
        [sequences[2]],
    ]
    with closing(Worker(small.without_int8(), "cpu")) as worker:
        results = [future.result() for future in [worker.embed(x) for x in sequences]]
    network = load_network(small.files[WEIGHTS])
    for result, own in zip(results, windows, strict=True):
        with torch.inference_mode():
            expected = pool_windows(network(torch.from_numpy(np.stack(own)).float()).numpy())
        np.testing.assert_allclose(result, expected, rtol=0, atol=1e-5)


def test_a_full_queue_refuses_but_an_empty_one_takes_any_length(small):
    with closing(Worker(small, "cpu", capacity=2)) as worker:
        long = worker.embed(walks.normalised(frames=240))
        with pytest.raises(Unavailable) as refusal:
            worker.embed(walks.normalised(frames=48))
        assert refusal.value.code == "overloaded"
        assert long.result().shape == worker.embed(walks.normalised()).result().shape == (1, 256)


@pytest.mark.parametrize(("graph", "factor"), [("cpu", 1.01), ("int8", 1.15)])
def test_a_wrong_known_answer_is_caught(small, graph, factor):
    window, embedding = small.known_answer
    files = (small if graph == "int8" else small.without_int8()).files
    files = {**files, KNOWN_ANSWER: pack_known_answer(window, embedding * factor)}
    worker = Worker(Bundle(small.manifest, files), "cpu")
    with closing(worker), pytest.raises(SetupError, match="misses its known answer"):
        worker.check_known_answer()


def test_the_known_answer_is_checked_at_every_batch_size(small, monkeypatch):
    monkeypatch.setitem(device.BATCH_SIZES, "cpu", device.BATCH_SIZES["cuda"])
    run, sizes = Session.__call__, []
    monkeypatch.setattr(Session, "__call__", lambda self, x: sizes.append(len(x)) or run(self, x))
    with closing(Worker(small.without_int8(), "cpu")) as worker:
        worker.check_known_answer()
    assert sizes == [1, 2, 3, 4, 8]


def test_a_failure_of_the_runtime_answers_the_waiting_and_reports_the_fault(small):
    fault = threading.Event()
    with closing(Worker(small, "cpu", on_fault=fault.set)) as worker:
        with pytest.raises(Unavailable):
            worker.embed(walks.normalised().astype(np.float64)).result(10)
        assert fault.is_set()


@pytest.mark.filterwarnings("ignore")
def test_a_gpu_that_the_runtime_cannot_use_is_refused_for_cuda_and_left_for_auto(
    small, monkeypatch
):
    if device.has_gpu():
        pytest.skip("needs a machine without a GPU")
    monkeypatch.setattr(device, "has_gpu", lambda: True)
    with pytest.raises(SetupError, match="cannot use it"):
        device.open_sessions(small, "cuda")
    assert device.open_sessions(small, "auto")[0] == "cpu"
