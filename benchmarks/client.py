"""The time of the Python client and of the commands, on a small input and a large one.

DATA: see `accuracy`. Each cell has the time, and in brackets the CPU time of the client's side.
"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import typer

from benchmarks.harness import zip_folder
from gaitid import Client
from gaitid.bench.served import environment, running
from gaitid.client import Walk
from gaitid.datasets.layouts import find_sequences
from gaitid.datasets.paths import paths_of

WALK = "casia-a/a04/walk-3/oblique"
# The walk as it was recorded, and scaled to 1080 rows.
HEIGHTS = None, 1080
TREE_WALKS = 6, 60


class Table:
    def __init__(self, runs: int) -> None:
        self._rows, self._runs = defaultdict[str, list[str]](list), runs

    def often(self, title: str, work: Callable[[], object]) -> None:
        work()
        self._add(title, [_seconds(work) for _ in range(self._runs)])

    def once(self, title: str, work: Callable[[], object]) -> None:
        self._add(title, [_seconds(work)])

    def _add(self, title: str, runs: list[tuple[float, float]]) -> None:
        wall, cpu = (1000 * statistics.median(column) for column in zip(*runs, strict=True))
        self._rows[title].append(f"{wall:,.0f} ms ({cpu:,.0f})")

    def __str__(self) -> str:
        return "\n".join(f"| {title} | {' | '.join(row)} |" for title, row in self._rows.items())


def _seconds(work: Callable[[], object]) -> tuple[float, float]:
    def clocks() -> tuple[float, float]:
        # The service is a child too, but counts only once it has ended.
        commands = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.perf_counter(), time.process_time() + commands.ru_utime + commands.ru_stime

    wall, cpu = clocks()
    work()
    later_wall, later_cpu = clocks()
    return later_wall - wall, later_cpu - cpu


def _forms(source: Path, height: int | None, folder: Path) -> dict[str, Walk]:
    (folder / "frames").mkdir(parents=True)
    masks = []
    for path in map(Path, paths_of(source)):
        mask = np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
        scale = (height or len(mask)) / len(mask)
        masks.append(cv2.resize(mask, None, None, scale, scale, cv2.INTER_NEAREST))
        cv2.imwrite(str(folder / "frames" / path.name), masks[-1])
    (folder / "walk.zip").write_bytes(zipped := zip_folder(folder / "frames"))
    paths: dict[str, Walk] = {"a folder": folder / "frames", "a zip's path": folder / "walk.zip"}
    return paths | {"a zip's bytes": zipped, "an array": np.array(masks)}


def _tree(data: Path, walks: int, root: Path) -> Path:
    for number, entry in enumerate(find_sequences(data / "casia-a")[:walks]):
        (root / str(number // 3)).mkdir(parents=True, exist_ok=True)
        (root / str(number // 3) / str(number)).symlink_to(entry.location.resolve())
    return root


def main(data: Path, model: str = "base", runs: int = 7) -> None:
    table, galleries = Table(runs), map(str, count())
    with tempfile.TemporaryDirectory() as scratch, running(Path(scratch), model=model) as server:
        folder, url = Path(scratch), server.client.base_url
        key = (folder / "data/api-key").read_text()
        settings = environment(data_dir=folder / "data", port=url.port, cache_dir=folder / "cache")

        def python(*arguments: str | os.PathLike[str]) -> Callable[[], object]:
            command = [sys.executable, *arguments]
            return partial(subprocess.run, command, env=settings, check=True, capture_output=True)

        gaitid = partial(python, "-m", "gaitid")
        table.often("`from gaitid import Client`", python("-c", "from gaitid import Client"))
        table.often("`gaitid --help`", gaitid("--help"))
        table.often("`gaitid subjects list`", gaitid("subjects", "list"))
        with Client(str(url), key) as raw, Client(str(url), key, normalise=True) as edge:
            raw.enroll("walker-1", data / WALK)
            for height, walks in zip(HEIGHTS, TREE_WALKS, strict=True):
                here = folder / str(walks)
                for title, walk in _forms(data / WALK, height, here).items():
                    table.often(f"`identify`, {title}", partial(raw.identify, walk))
                    table.often(f"`identify`, {title}, normalised", partial(edge.identify, walk))
                tree = _tree(data, walks, here / "tree")
                for options in ((), ("--normalise",)):
                    for name in ("walk.zip", "frames"):
                        title = " ".join(["gaitid identify", name, *options])
                        table.often(f"`{title}`", gaitid("identify", here / name, *options))
                    title = " ".join(["gaitid enroll TREE", *options])
                    enroll = gaitid("enroll", tree, "--gallery", next(galleries), *options)
                    table.once(f"`{title}`", enroll)
                    table.once(f"`{title}`, again", enroll)
    print(f"| | {TREE_WALKS[0]} walks, or one of 240 rows | {TREE_WALKS[1]}, or one of 1080 |")
    print("| --- | --- | --- |", table, sep="\n")


if __name__ == "__main__":
    typer.run(main)
