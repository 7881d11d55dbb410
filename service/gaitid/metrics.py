"""What the service tells Prometheus, and its recent latency. No label names a subject."""

import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, Literal, TypeVar, get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from pydantic import BaseModel, Field

from gaitid.gallery.galleries import GalleryRecord

Stage = Literal["key", "upload", "decode", "embed", "search", "write", "audit"]
SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)
TIMED_ROUTES = ("/identify", "/enroll", "/verify", "/compare")
RECENT = 200

Name = TypeVar("Name", bound=str)


class Latency(BaseModel):
    samples: int = Field(description=f"The latest, up to {RECENT}.")
    median_ms: float
    p95_ms: float


class Recent(Generic[Name]):
    """The latest times under each name. A histogram would never forget, and blurs a median."""

    def __init__(self, names: Iterable[Name]) -> None:
        self._seconds = {name: deque[float](maxlen=RECENT) for name in names}

    def add(self, name: Name, seconds: float) -> None:
        if name in self._seconds:
            self._seconds[name].append(seconds)

    def latencies(self) -> dict[Name, Latency]:
        """Of the names that have any times."""
        return {
            name: Latency(
                samples=len(times),
                median_ms=round(1000 * statistics.median(times), 2),
                p95_ms=round(1000 * times[math.ceil(0.95 * len(times)) - 1], 2),
            )
            for name, seconds in self._seconds.items()
            # Copying is one step, so another thread cannot add in the middle of it.
            if (times := sorted(seconds.copy()))
        }


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Histogram(
            "gaitid_request_seconds",
            "Time to answer.",
            ["method", "route", "status"],
            buckets=SECONDS,
            registry=registry,
        )
        self._stages = Histogram(
            "gaitid_stage_seconds",
            "Time in one stage of a request, waiting included.",
            ["stage"],
            buckets=SECONDS,
            registry=registry,
        )
        self._decisions = Counter(
            "gaitid_decisions", "Decisions given.", ["action", "decision"], registry=registry
        )
        self._sizes = {
            what: Gauge(f"gaitid_gallery_{what}", f"Its {what}.", ["gallery"], registry=registry)
            for what in ("subjects", "templates")
        }
        self.recent_routes = Recent[str](TIMED_ROUTES)
        self.recent_stages = Recent[Stage](get_args(Stage))

    def watch(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        Gauge(f"gaitid_{name}", meaning, registry=self._registry).set_function(read)

    @contextmanager
    def timing(self, stage: Stage) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            seconds = time.perf_counter() - start
            self._stages.labels(stage).observe(seconds)
            self.recent_stages.add(stage, seconds)

    def answered(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).observe(seconds)
        # Refusals are quick, and would make an overloaded service look fast.
        if 200 <= status < 300:
            self.recent_routes.add(route, seconds)

    def decided(self, action: str, decision: str) -> None:
        self._decisions.labels(action, decision).inc()

    def report(self, galleries: Sequence[GalleryRecord]) -> bytes:
        for what, gauge in self._sizes.items():
            gauge.clear()
            for gallery in galleries:
                gauge.labels(gallery.name).set(getattr(gallery, what))
        return generate_latest(self._registry)
