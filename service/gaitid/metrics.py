"""What the service tells Prometheus. No label names a subject."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Literal

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)

from gaitid.gallery.galleries import GalleryRecord

Stage = Literal["key", "upload", "decode", "embed", "search", "write", "audit"]
SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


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

    def watch(self, name: str, meaning: str, read: Callable[[], float]) -> None:
        Gauge(f"gaitid_{name}", meaning, registry=self._registry).set_function(read)

    def timing(self, stage: Stage) -> AbstractContextManager[object]:
        return self._stages.labels(stage).time()

    def answered(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).observe(seconds)

    def decided(self, action: str, decision: str) -> None:
        self._decisions.labels(action, decision).inc()

    def report(self, galleries: Sequence[GalleryRecord]) -> bytes:
        for what, gauge in self._sizes.items():
            gauge.clear()
            for gallery in galleries:
                gauge.labels(gallery.name).set(getattr(gallery, what))
        return generate_latest(self._registry)
