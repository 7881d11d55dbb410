"""Databases, uploads and waiting, for the benchmarks and the tests."""

import io
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import NullPool, create_engine, make_url

from gaitid.bench.inputs import as_zip
from gaitid_model.silhouette import normalise
from gaitid_model.synthetic import Walker

PATIENCE_SECONDS = 120


@contextmanager
def new_database(postgres: str) -> Iterator[str]:
    """The URL of an empty database on the server at `postgres`. It is dropped afterwards."""
    name = f"gaitid_test_{uuid.uuid4().hex}"
    engine = create_engine(postgres, isolation_level="AUTOCOMMIT", poolclass=NullPool)
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    try:
        yield make_url(postgres).set(database=name).render_as_string(hide_password=False)
    finally:
        with engine.connect() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


def eventually(condition: Callable[[], object]) -> bool:
    """Whether it came true in a time that only a hang exceeds."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def conclude(violations: Sequence[str]) -> NoReturn:
    """End a trial. Its exit status says whether the service passed."""
    print(*violations, f"Violations: {len(violations)}", sep="\n")
    sys.exit(bool(violations))


@cache
def short_walk(walker: int) -> bytes:
    return as_npy(normalise(Walker.from_seed(walker).walk(walker, 16) // 255)[0])


def as_npy(frames: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, frames)
    return buffer.getvalue()


def zip_folder(folder: Path) -> bytes:
    return as_zip({path.name: path.read_bytes() for path in folder.iterdir()})
