"""How long work takes, alone and under load."""

import http.client
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, islice, product
from typing import TypeVar

import httpx
import numpy as np
from pydantic import BaseModel

from gaitid.errors import SetupError

Input = TypeVar("Input")


class Timing(BaseModel):
    median_ms: float
    p99_ms: float
    runs: int

    def __str__(self) -> str:
        return f"median {self.median_ms:,.1f} ms, p99 {self.p99_ms:,.1f}"


def timed(work: Callable[[Input], object], inputs: Sequence[Input]) -> Timing:
    return timed_in_turns([work], inputs)[0]


def timed_in_turns(
    works: Sequence[Callable[[Input], object]], inputs: Sequence[Input]
) -> list[Timing]:
    """So that a machine whose speed drifts treats all alike. The first input only warms them up."""
    seconds = np.zeros((len(inputs), len(works)))
    for (row, item), (column, work) in product(enumerate(inputs), enumerate(works)):
        start = time.perf_counter()
        work(item)
        seconds[row, column] = time.perf_counter() - start
    return [
        Timing(median_ms=median, p99_ms=slowest, runs=len(inputs) - 1)
        for median, slowest in 1000 * np.percentile(seconds[1:], [50, 99], axis=0).T
    ]


def rate(
    service: httpx.Client, path: str, bodies: list[bytes], clients: int, seconds: float
) -> float:
    """Answers a second. With httpx, the clients would be slower than the service."""
    url, headers = service.base_url, {"Authorization": service.headers["Authorization"]}

    def client(number: int) -> int:
        answered, mine = 0, islice(cycle(bodies), number, None)
        with closing(http.client.HTTPConnection(url.host, url.port)) as connection:
            while time.perf_counter() < start + seconds:
                connection.request("POST", path, next(mine), headers)
                response = connection.getresponse()
                text = response.read()
                if response.status != 200:
                    raise SetupError(f"{path} answered {text.decode()}")
                answered += 1
        return answered

    with ThreadPoolExecutor(clients) as threads:
        start = time.perf_counter()
        return sum(threads.map(client, range(clients))) / (time.perf_counter() - start)
