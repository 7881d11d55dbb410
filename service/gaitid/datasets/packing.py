"""Read sequences as the service would, in parallel, and only if the cache lacks them."""

import hashlib
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from gaitid.datasets.cache import Cache, Row
from gaitid.datasets.folders import read_sequence
from gaitid.datasets.layouts import Entry
from gaitid.datasets.paths import paths_of
from gaitid.errors import Problem
from gaitid.pools import usable_cores
from gaitid.terminal import Terminal
from gaitid_model.bundle import Preprocessing
from gaitid_model.sequences import Packed, digest_of, pack

AT_ONCE = 32
# No files have this stamp, so what could not be read is tried again.
UNREAD = "unread"

Read = tuple[Path, Row, bytes]


class Skipped(NamedTuple):
    entry: Entry
    reason: str
    is_copy: bool = False


class Packing(NamedTuple):
    sequences: dict[Path, Packed]
    """By location, in the order of the entries."""
    skipped: list[Skipped]


def pack_entries(
    entries: Sequence[Entry],
    cache: Cache,
    fps: float | None,
    terminal: Terminal,
    originals: Sequence[Entry] = (),
) -> Packing:
    """A copy of an earlier entry is skipped, as is one of `originals` that the cache has."""
    reading = f"{version('gaitid')} {Preprocessing().model_dump_json()} {fps and float(fps)}"
    # Under torchrun, the first process to come packs, and the others find it done.
    with FileLock(cache.path.with_suffix(".lock")):
        rows = cache.rows()
        listed = terminal.track(entries, "Looking for changes", len(entries))
        stamps = {entry.location: _stamp(entry.location, reading) for entry in listed}
        new = [at for at, stamp in stamps.items() if at not in rows or rows[at].stamp != stamp]
        if new:
            terminal.say(f"Packing {len(new):,} sequences into {cache.path}.")
            cache.forget(new)
            for some in read_in_parallel(new, fps, terminal):
                cache.add(
                    (at, row._replace(stamp=row.stamp or stamps[at]), x) for at, row, x in some
                )
            rows = cache.rows()
    first = {rows[at].digest: at for _, at in originals if at in rows}
    return sort_out(entries, rows, cache.bits, first)


def sort_out(
    entries: Sequence[Entry],
    rows: Mapping[Path, Row],
    bits: Callable[[Path, str], bytes],
    first: dict[str, Path],
) -> Packing:
    """`first` says where frames of each digest were first seen, and is added to."""
    packing = Packing({}, [])
    for entry in entries:
        row = rows[entry.location]
        if row.refusal:
            packing.skipped.append(Skipped(entry, row.refusal))
        # A copy would be its own nearest neighbour, or be trained on and held out at once.
        elif (original := first.setdefault(row.digest, entry.location)) != entry.location:
            packing.skipped.append(Skipped(entry, f"It has the same frames as {original}.", True))
        else:
            read = partial(bits, entry.location, row.digest)
            packing.sequences[entry.location] = Packed(entry.label, row.length, read, row.digest)
    return packing


def read_in_parallel(
    locations: Sequence[Path], fps: float | None, terminal: Terminal
) -> Iterator[list[Read]]:
    shares = [locations[start : start + AT_ONCE] for start in range(0, len(locations), AT_ONCE)]
    return terminal.track(_in_parallel(shares, fps), "Reading", len(shares))


def _stamp(location: Path, reading: str) -> str:
    digest = hashlib.sha256(reading.encode())
    for path in paths_of(location):
        try:
            status = os.stat(path)  # noqa: PTH116
            facts = (status.st_size, status.st_mtime_ns, status.st_ino)
        except OSError:
            facts = (0, 0, 0)
        digest.update(ascii((os.path.split(path)[1], facts)).encode())
    return digest.hexdigest()[:32]


def _in_parallel(shares: list[Sequence[Path]], fps: float | None) -> Iterator[list[Read]]:
    if (workers := min(usable_cores(), len(shares) // 2)) < 2:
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


def _read_share(share: Sequence[Path], fps: float | None) -> list[Read]:
    return [(location, *_read(location, fps)) for location in share]


def _read(location: Path, fps: float | None) -> tuple[Row, bytes]:
    try:
        frames = read_sequence(location, fps).frames
    except Problem as problem:
        return Row(refusal=problem.detail), b""
    except OSError as error:
        return Row(refusal=f"It cannot be read: {error}", stamp=UNREAD), b""
    bits = pack(frames)
    return Row(length=len(frames), digest=digest_of(bits)), bits
