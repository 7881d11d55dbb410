"""The folder that a run writes."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gaitid_model.bundle import IN_A_RUN, path_of
from gaitid_model.errors import TrainingError


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def bundle(self) -> Path:
        return self.folder / IN_A_RUN

    @property
    def checkpoint(self) -> Path:
        return self.folder / "checkpoint.pt"

    @property
    def metrics(self) -> Path:
        return self.folder / "metrics.jsonl"

    @property
    def recipe(self) -> Path:
        return self.folder / "recipe.toml"

    @property
    def partition(self) -> Path:
        return self.folder / "partition.json"

    @property
    def marker(self) -> Path:
        """Other tools use the other names too."""
        return self.folder / ".gaitid-run"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold a folder that is new, empty or an unfinished run's."""
        if self.bundle.exists():
            raise TrainingError(
                f"The run in {self.folder} is finished. To train it further, name it with --init "
                "and a new folder with --out."
            )
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self.marker.exists() and any(self.folder.glob("[!.]*")):
            raise TrainingError(f"{self.folder} holds other files. Name a new folder.")
        try:
            lock = FileLock(self.folder / ".lock").acquire(blocking=False)
        except Timeout:
            raise TrainingError(f"Another process is training in {self.folder}.") from None
        with lock:
            self.marker.touch()
            self.metrics.touch()
            yield

    def log(self, row: Mapping[str, Any]) -> None:
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")

    def cut_log(self, size: int) -> None:
        """Drop what was logged after a checkpoint; those steps are about to be repeated."""
        with self.metrics.open("r+b") as file:
            file.truncate(min(size, self.metrics.stat().st_size))


def locate(model: str | Path) -> Path:
    """The bundle's folder or the file that `model` names. A run stands for its latest weights."""
    run = Run(path_of(model))
    return next((path for path in (run.bundle, run.checkpoint) if path.exists()), run.folder)
