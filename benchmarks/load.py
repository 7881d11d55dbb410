"""Five times the load that the service can serve, and its memory over many mixed requests."""

import asyncio
import itertools
import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import typer

from benchmarks.harness import conclude, new_database, short_walk
from benchmarks.writers import ENROLLING, QUICK, SEARCHING, Writers
from gaitid.bench.served import Server, running

MB = 2**20
OVERLOAD = 5
CLIENTS = 4
HEALTH_CHECKS_A_SECOND = 10
# What counts as a violation. Memory is compared with the second sample, once all is warm.
QUICK_SECONDS, SERVED_SHARE, OVERLOAD_BYTES, GROWTH_BYTES = 0.5, 0.7, 128 * MB, 16 * MB
SAMPLES = 10


class Timed(NamedTuple):
    outcome: str
    due: float
    answered: float


def capacity(server: Server, seconds: float) -> float:
    """Searches a second, for clients who each wait for their last answer."""
    start = time.monotonic()

    def client(walk: int) -> int:
        served = 0
        while time.monotonic() < start + seconds:
            server.identify(short_walk(walk))
            served += 1
        return served

    with ThreadPoolExecutor(CLIENTS) as threads:
        return sum(threads.map(client, range(CLIENTS))) / (time.monotonic() - start)


async def _offer(request: httpx.Request, rate: float, seconds: float) -> list[Timed]:
    """At a steady rate whatever the answers. Each is timed from when its request was due."""

    head = [f"{request.method} {request.url.path} HTTP/1.1"]
    head += [f"{name}: {value}" for name, value in request.headers.items()]
    message = "\r\n".join([*head, "", ""]).encode() + request.content

    # With hundreds of connections open, httpx is slower than the service.
    async def send(due: float) -> Timed:
        reader, writer = await asyncio.open_connection(request.url.host, request.url.port)
        with closing(writer):
            writer.write(message)
            header = await reader.readuntil(b"\r\n\r\n")
            length = int(header.partition(b"content-length:")[2].split()[0])
            answer = json.loads(await reader.readexactly(length))
        return Timed(answer.get("code", "served"), due, time.monotonic())

    start, sent = time.monotonic(), []
    for number in range(round(rate * seconds)):
        due = start + number / rate
        await asyncio.sleep(due - time.monotonic())
        sent.append(asyncio.create_task(send(due)))
    return await asyncio.gather(*sent)


async def _flood(server: Server, rate: float, seconds: float) -> tuple[list[Timed], list[Timed]]:
    build = server.client.build_request
    searches, checks = await asyncio.gather(
        _offer(build("POST", "/identify", content=short_walk(0)), rate, seconds),
        _offer(build("GET", "/healthz"), HEALTH_CHECKS_A_SECOND, seconds),
    )
    return searches, checks


def _latency(title: str, answers: Sequence[Timed]) -> float:
    """Returns the 99th percentile."""
    times = [answer.answered - answer.due for answer in answers] or [np.inf]
    median, slow = np.percentile(times, [50, 99])
    print(f"  {title}: {len(answers)}, median {1000 * median:.1f} ms, p99 {1000 * slow:.1f}")
    return float(slow)


def overload(server: Server, seconds: float) -> Iterator[str]:
    """Yields the violations."""
    for walk in range(CLIENTS):
        server.enroll(f"walker-{walk}", short_walk(walk))
    rate = capacity(server, seconds / 3)
    print(f"Serves {rate:.1f} searches a second. Offered {OVERLOAD * rate:.1f} for {seconds:g} s:")
    before = server.reset_peak_memory()
    searches, checks = asyncio.run(_flood(server, OVERLOAD * rate, seconds))
    served, refused = ([s for s in searches if s.outcome == o] for o in ("served", "overloaded"))
    _latency("Served", served)
    for title, answers in (("503", refused), ("/healthz", checks)):
        if not _latency(title, answers) < QUICK_SECONDS:
            yield f"{title} is not quick"
    kept = sum(search.answered < searches[0].due + seconds for search in served) / seconds
    peak = server.peak_memory()
    print(f"  Served {kept:.1f} a second meanwhile")
    print(f"  Memory: {before / MB:.0f} MB before, {peak / MB:.0f} at its peak", flush=True)
    others = Counter(s.outcome for s in searches if s.outcome != "overloaded")
    others.update(check.outcome for check in checks)
    yield from (f"{count} × {other}" for other, count in others.items() if other != "served")
    if kept < SERVED_SHARE * rate:
        yield "Refusing crowds out serving"
    if peak > before + OVERLOAD_BYTES:
        yield "Memory grows under overload"
    server.identify(short_walk(0))


def _mixture(server: Server, writers: Writers) -> list[Callable[[], object]]:
    """A hundred requests. About three need the model, which sets the trial's length."""
    get, post, wrong_key = server.client.get, server.post, {"Authorization": "Bearer wrong"}

    def expect(status: int, response: httpx.Response) -> None:
        if response.status_code != status:
            writers.violations.append(f"{response.url.path} was answered {response.text}")

    tenth: list[Callable[[], object]] = [
        *[lambda: writers.step(server, 0)] * 4,
        lambda: expect(200, get("/subjects")),
        lambda: expect(200, get("/audit")),
        lambda: expect(401, get("/subjects", headers=wrong_key)),
        lambda: expect(404, get(f"/subjects/{time.monotonic_ns()}")),
        lambda: expect(422, post("/identify", short_walk(0)[:-1])),
    ]
    slow = [lambda: writers.step(server, 1)] * 2 + [lambda: writers.step(server, 2)] * 5
    return [*tenth * 10, *slow, *[lambda: expect(200, get("/metrics"))] * 3]


def endurance(server: Server, requests: int) -> Iterator[str]:
    """The gallery stays at a few dozen subjects, so any growth is the requests' own."""
    writers, samples = Writers(server, [QUICK, ENROLLING, SEARCHING]), []
    mixture = itertools.cycle(_mixture(server, writers))
    print("Memory over mixed requests:")
    for sample in range(1, SAMPLES + 1):
        for send in itertools.islice(mixture, requests // SAMPLES):
            send()
        samples.append(server.memory())
        print(f"  {sample * requests // SAMPLES:,}: {samples[-1] / MB:.1f} MB", flush=True)
    print(f"  Among them: {dict(writers.acknowledged())}")
    writers.verify(server)
    yield from writers.violations
    yield from (f"{count} × {cause}" for cause, count in writers.failures().items())
    if (growth := samples[-1] - samples[1]) > GROWTH_BYTES:
        yield f"Memory grew by {growth / MB:.0f} MB"


def main(postgres: str = "", seconds: float = 30, requests: int = 10_000) -> None:
    """On SQLite, or in new databases on the server at `postgres`. A size of 0 skips its trial."""
    violations = list[str]()
    trials: list[tuple[float, Callable[[Server], Iterator[str]]]] = [
        (seconds, lambda server: overload(server, seconds)),
        (requests, lambda server: endurance(server, requests)),
    ]
    for trial in (trial for size, trial in trials if size):
        with (
            tempfile.TemporaryDirectory() as scratch,
            new_database(postgres) if postgres else nullcontext("") as url,
            running(Path(scratch), model="small", database_url=url) as server,
        ):
            violations += trial(server)
    conclude(violations)


if __name__ == "__main__":
    typer.run(main)
