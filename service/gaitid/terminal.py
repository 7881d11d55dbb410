"""Messages and progress bars on standard error. In a log file, a bar is a line now and then."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Self, TypeVar

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)
from rich.table import Column

T = TypeVar("T")

LINE_SECONDS = 30


class Terminal:
    def __init__(self, *, quiet: bool = False) -> None:
        self._console = Console(
            stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True, quiet=quiet
        )
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=None, table_column=Column(ratio=1)),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.fields[note]}", markup=False),
            console=self._console,
            speed_estimate_period=300,
            transient=True,
            disable=not self._console.is_interactive,
        )
        self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.stop()

    def say(self, text: str) -> None:
        self._console.print(printable(text))

    @contextmanager
    def bar(self, title: str) -> Iterator[TaskID]:
        task = self._progress.add_task(title, total=1, note="")
        try:
            yield task
        finally:
            self._progress.remove_task(task)

    def show(self, bar: TaskID, share: float, note: str = "") -> None:
        [task] = (task for task in self._progress.tasks if task.id == bar)
        if not task.completed:
            # What was done before this start says nothing about the speed.
            self._progress.reset(bar, completed=share)  # type: ignore[arg-type]
        self._progress.update(bar, completed=share, note=note)
        if not self._console.is_interactive and time.monotonic() - self._last_line > LINE_SECONDS:
            left = f", {timedelta(seconds=task.time_remaining)} left" if task.time_remaining else ""
            self.say(f"{task.description}: {share:.0%}{left}. {note}".strip())
            self._last_line = time.monotonic()

    def track(self, items: Iterable[T], title: str, total: int) -> Iterator[T]:
        with self.bar(title) as bar:
            for done, item in enumerate(items, 1):
                yield item
                self.show(bar, done / total)


def printable(text: str) -> str:
    """A file's name may hold line breaks and escape codes."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
