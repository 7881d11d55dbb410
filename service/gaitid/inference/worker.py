"""The one thread that runs the model, fed by a bounded queue of windows from all requests.

A model that takes GEIs has one for each sequence, in place of its windows.
"""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gaitid.errors import SetupError, Unavailable, Unusable, stopping
from gaitid.inference.device import open_sessions
from gaitid.settings import DeviceChoice
from gaitid_model.arrays import Floats, Frames, Inputs
from gaitid_model.bundle import TOLERANCE, Bundle, Device
from gaitid_model.distance import relative_error
from gaitid_model.windows import pool_windows

# About a second of work for a GPU, and for two cores five seconds, or a minute in fp32.
CAPACITY: dict[Device, int] = {"cuda": 1024, "cpu": 64}

log = logging.getLogger(__name__)


@dataclass
class _Job:
    windows: int
    result: Future[Floats] = field(default_factory=Future)
    embeddings: list[Floats] = field(default_factory=list)

    def collect(self, embedding: Floats) -> None:
        self.embeddings.append(embedding)
        if len(self.embeddings) < self.windows:
            return
        pooled = pool_windows(np.stack(self.embeddings))
        if np.isfinite(pooled).all():
            self.result.set_result(pooled)
        else:
            self.result.set_exception(
                Unusable("no_embedding", "The model gives no finite embedding for this sequence.")
            )


class Worker:
    def __init__(
        self,
        bundle: Bundle,
        device: DeviceChoice,
        capacity: int | None = None,
        on_fault: Callable[[], None] = lambda: None,
    ) -> None:
        """`on_fault` is called if the model fails; a CUDA context is of no use after that."""
        self.device, self._sessions = open_sessions(bundle, device)
        self.capacity = capacity or CAPACITY[self.device]
        self._bundle, self._on_fault = bundle, on_fault
        self._queue: deque[tuple[_Job, Inputs]] = deque()
        self._changed = threading.Condition()
        self._stopped = False
        self._seconds_a_window = 0.0
        self._thread = threading.Thread(target=self._run, name="inference", daemon=True)
        self._thread.start()

    @property
    def waiting(self) -> int:
        return len(self._queue)

    def check_known_answer(self) -> None:
        """Prove every session right on this device. Run first, it also warms them up."""
        window, expected = self._bundle.known_answer
        for size in self._sessions:
            inputs = self._bundle.manifest.inputs(window).repeat(size, axis=0)
            error = relative_error(self._submit(inputs).result(), expected)
            if error > TOLERANCE[self._bundle.graph_for(self.device)]:
                raise SetupError(
                    f"On {self.device}, the model misses its known answer by {error:.1e}."
                )

    def embed(self, frames: Frames) -> Future[Floats]:
        """Queue a sequence whole, or refuse it. This never waits."""
        return self._submit(self._bundle.manifest.inputs(frames))

    def _submit(self, windows: Inputs) -> Future[Floats]:
        job = _Job(len(windows))
        job.result.set_running_or_notify_cancel()
        with self._changed:
            self.check_room(len(windows))
            self._queue.extend((job, window) for window in windows)
            self._changed.notify()
        return job.result

    def check_room(self, windows: int = 1) -> None:
        """An empty queue takes any sequence, so that a retry can always succeed."""
        if self._stopped:
            raise stopping()
        waiting = self.waiting
        if waiting and waiting + windows > self.capacity:
            wait = max(1, math.ceil(min(waiting, windows) * self._seconds_a_window))
            raise Unavailable("overloaded", "The model's queue is full. Try again.", wait)

    def close(self) -> None:
        self._stop()
        self._thread.join()

    def _run(self) -> None:
        batch: list[tuple[_Job, Inputs]] = []
        try:
            while batch := self._next_batch():
                start = time.perf_counter()
                inputs: NDArray[Any] = np.stack([window for _, window in batch])
                embeddings = self._sessions[len(batch)](inputs)
                self._seconds_a_window = (time.perf_counter() - start) / len(batch)
                for (job, _), embedding in zip(batch, embeddings, strict=True):
                    job.collect(embedding)
        except Exception:
            log.exception("Inference failed")
            self._stop()
            self._on_fault()
        for job, _ in [*batch, *self._queue]:
            if not job.result.done():
                job.result.set_exception(stopping())

    def _next_batch(self) -> list[tuple[_Job, Inputs]]:
        """The largest batch that the waiting windows fill; none once the worker is stopped."""
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._stopped)
            if self._stopped:
                return []
            size = max(size for size in self._sessions if size <= len(self._queue))
            return [self._queue.popleft() for _ in range(size)]

    def _stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify()
