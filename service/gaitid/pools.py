"""Threads for blocking work, behind a line of bounded length."""

import asyncio
import contextvars
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from gaitid.errors import Unavailable

P = ParamSpec("P")
T = TypeVar("T")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pool:
    """Only the event loop calls `run`."""

    def __init__(self, name: str, threads: int, room: int) -> None:
        self._threads, self._room = ThreadPoolExecutor(threads, name), room

    async def run(self, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        if not self._room:
            raise Unavailable("overloaded", "Too many requests are in progress. Try again.")
        self._room -= 1
        try:
            # The context carries the request's id into the log.
            call = partial(contextvars.copy_context().run, partial(work, *args, **kwargs))
            return await asyncio.wrap_future(self._threads.submit(call))
        finally:
            self._room += 1

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
