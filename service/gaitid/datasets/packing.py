"""Read sequences as the service would, in parallel, and only if the cache lacks them."""

import hashlib
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from gaitid.datasets.cache import Cache, Row
from gaitid.datasets.layouts import Entry, paths_of, read_sequence
from gaitid.errors import Problem
from gaitid.terminal import Terminal
from gaitid_model.bundle import Preprocessing
from gaitid_model.sequences import Packed, pack

AT_ONCE = 32

Read = tuple[Path, Row, bytes]


class Skipped(NamedTuple):
    entry: Entry
    reason: str
    is_copy: bool = False


class Packing(NamedTuple):
    sequences: dict[Path, Packed]
    """By location, in the order of the entries."""
    skipped: list[Skipped]


def pack_entries(entries: Sequence[Entry], cache: Cache, fps: float, terminal: Terminal) -> Packing:
    reading = f"{version('gaitid')} {Preprocessing().model_dump_json()} {float(fps)}"
    # Under torchrun, the first process to come packs, and the others find it done.
    with FileLock(cache.path.with_suffix(".lock")):
        rows = cache.rows()
        listed = terminal.track(entries, "Looking for changes", len(entries))
        stamps = {entry.location: _stamp(entry.location, reading) for entry in listed}
        stale = [
            location
            for location, row in rows.items()
            if (row.stamp != stamps[location] if location in stamps else not location.exists())
        ]
        cache.forget(stale)
        known = rows.keys() - stale
        if new := [(place, stamp) for place, stamp in stamps.items() if place not in known]:
            terminal.say(f"Packing {len(new):,} sequences into {cache.path}.")
            shares = [new[start : start + AT_ONCE] for start in range(0, len(new), AT_ONCE)]
            for read in terminal.track(_in_parallel(shares, fps), "Packing", len(shares)):
                cache.add(read)
            rows = cache.rows()
    packing, first = Packing({}, []), dict[str, Path]()
    for entry in entries:
        row = rows[entry.location]
        if row.refusal:
            packing.skipped.append(Skipped(entry, row.refusal))
        # A copy would be its own nearest neighbour, or be trained on and held out at once.
        elif (original := first.setdefault(row.digest, entry.location)) != entry.location:
            packing.skipped.append(Skipped(entry, f"It has the same frames as {original}.", True))
        else:
            bits = partial(cache.bits, entry.location, row.digest)
            packing.sequences[entry.location] = Packed(entry.label, row.length, bits)
    return packing


def _stamp(location: Path, reading: str) -> str:
    digest = hashlib.sha256(reading.encode())
    for path in paths_of(location):
        try:
            status = os.stat(path)  # noqa: PTH116
            facts = (status.st_size, status.st_mtime_ns, status.st_mode)
        except OSError:
            facts = (0, 0, 0)
        digest.update(ascii((os.path.split(path)[1], facts)).encode())
    return digest.hexdigest()[:32]


def _in_parallel(shares: list[list[tuple[Path, str]]], fps: float) -> Iterator[list[Read]]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if (workers := min(cores or 1, len(shares) // 2)) < 2:
        yield from (_read_share(share, fps) for share in shares)
        return
    # Forking is not safe beside PyTorch's threads. Ctrl+C is for the parent to handle.
    spawn, quiet = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
    with ProcessPoolExecutor(workers, spawn, signal.signal, quiet) as pool:
        # `map` would let results pile up in memory whenever the disk is the slower side.
        pending: deque[Future[list[Read]]] = deque()
        for share in shares:
            pending.append(pool.submit(_read_share, share, fps))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _read_share(share: list[tuple[Path, str]], fps: float) -> list[Read]:
    return [(location, *_read(location, stamp, fps)) for location, stamp in share]


def _read(location: Path, stamp: str, fps: float) -> tuple[Row, bytes]:
    try:
        frames = read_sequence(location, fps).frames
    except Problem as problem:
        return Row(stamp, refusal=problem.detail), b""
    except OSError as error:
        # With no stamp it is tried again next time.
        return Row("", refusal=f"It cannot be read: {error}"), b""
    bits = pack(frames)
    return Row(stamp, len(frames), hashlib.sha256(bits).hexdigest()[:32]), bits
