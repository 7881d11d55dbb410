"""`kill -9` the service amid enrolments and deletes."""

import itertools
import random
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, nullcontext
from functools import partial
from pathlib import Path

import typer

from benchmarks.harness import conclude, new_database
from benchmarks.writers import ENROLLING, QUICK, Step, Writers
from gaitid.bench.served import running


def crash(
    folder: Path, url: str, kills: int, seconds: float = 3
) -> tuple[Writers, list[list[Step]]]:
    """Also returns, for each kill, the writes that were sent before it and never answered.

    A kill comes at most `seconds` after its round's first delete. No `url` means SQLite.
    """
    serving, interrupted = partial(running, folder, model="small", database_url=url), []
    with ExitStack() as present:
        server = present.enter_context(serving())
        writers = Writers(server, [ENROLLING] * 2 + [QUICK] * 3)
        for _ in range(kills):
            start = time.monotonic()
            with writers.writing(server):
                writers.wait_for("delete")
                time.sleep(random.uniform(0, seconds))
                killed = time.monotonic()
                server.process.kill()
            present.close()
            lost = (a for a in writers.answers if start < a.sent < killed and not a.status)
            interrupted.append([answer.step for answer in lost])
            writers.verify_erasure(folder / "data")  # Before the next start can tidy up.
            server = present.enter_context(serving())
            writers.verify(server)
            writers.verify_erasure(folder / "data")
    return writers, interrupted


def main(kills: int = 100, postgres: str = "") -> None:
    """On SQLite, or in a new database on the server at `postgres`."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        new_database(postgres) if postgres else nullcontext("") as url,
    ):
        writers, interrupted = crash(Path(scratch), url, kills)
    print(f"{kills} kills, of which {sum(map(bool, interrupted))} interrupted a write")
    print(f"Acknowledged: {dict(writers.acknowledged())}")
    print(f"Interrupted: {dict(Counter(itertools.chain(*interrupted)))}")
    print(f"Unanswered writes, after the restart: {dict(writers.unanswered)}")
    conclude(writers.violations)


if __name__ == "__main__":
    typer.run(main)
