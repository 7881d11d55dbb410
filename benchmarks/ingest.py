"""Time `POST /inspect` for each form and each limit, and count refusals. DATA: see `accuracy`."""

import json
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import typer
from PIL import Image

from benchmarks.forms import Masks, as_npz, as_pages, as_rle, as_tar, as_video, encode
from benchmarks.harness import as_npy
from benchmarks.oversized import OVERSIZED
from gaitid.bench.inputs import as_zip
from gaitid.bench.served import Server, running
from gaitid.datasets.layouts import Entry, find_sequences
from gaitid.errors import Problem
from gaitid.ingest.formats import bits
from gaitid_model.arrays import Frames
from gaitid_model.silhouette import normalise

app = typer.Typer()


def _files(masks: Masks, kind: str = "PNG", channels: int = 1) -> dict[str, bytes]:
    """A long walk repeats the same arrays, which are encoded once."""
    distinct = {id(mask): mask for mask in masks}
    saved = {key: encode(np.dstack([m] * channels).squeeze(), kind) for key, m in distinct.items()}
    return {f"{number}.{kind}": saved[id(mask)] for number, mask in enumerate(masks)}


def _normalised(masks: Masks) -> Frames:
    return normalise(mask // 255 for mask in masks)[0]


FORMS: dict[str, Callable[[Masks], bytes]] = {
    "packed bits": lambda masks: bits.write(_normalised(masks)),
    "normalised .npy": lambda masks: as_npy(_normalised(masks)),
    "zip of PNGs": lambda masks: as_zip(_files(masks)),
    "tar.gz of PNGs": lambda masks: as_tar(_files(masks)),
    "zip of RGB PNGs": lambda masks: as_zip(_files(masks, channels=3)),
    "zip of JPEGs": lambda masks: as_zip(_files(masks, "JPEG")),
    ".npz": lambda masks: as_npz(np.array(masks)),
    "COCO RLE": lambda masks: json.dumps(as_rle(masks)).encode(),
    "GIF": lambda masks: as_pages(masks, "GIF"),
    "TIFF": lambda masks: as_pages(masks, "TIFF", compression="tiff_deflate"),
    "H.264 in mp4": lambda masks: as_video(masks, preset="veryfast"),
    "VP9 in webm": lambda masks: as_video(masks, "webm", "libvpx-vp9", deadline="realtime", b="2M"),
}


def measure(server: Server, upload: bytes, runs: int) -> tuple[str, str]:
    """The answer in short, and the median time with the growth of the service's memory."""
    before, times = server.reset_peak_memory(), []
    for _ in range(runs):
        start = time.perf_counter()
        answer = server.client.post("/inspect", content=upload).json()
        times.append(1000 * (time.perf_counter() - start))
    growth = max(0, server.peak_memory() - before) / 2**20
    outcome = answer.get("code") or str(answer["quality"]["frames_received"])
    return outcome, f"{statistics.median(times):,.0f} ms, +{growth:.0f} MB"


@app.command()
def forms(data: Path, minute: bool = True, only: str = "") -> None:
    """A real walk of 96 frames, the same ten times over, and a minute of it at 1080p."""
    paths = sorted((data / "casia-a/a04/walk-3/oblique").iterdir())[5:101]
    walk = [np.asarray(Image.open(path)) for path in paths]
    large = [
        np.pad(cv2.resize(m, (1584, 1080), interpolation=0), ((0, 0), (168, 168))) for m in walk
    ]
    sizes = [(walk, 15), (walk * 10, 3), *[((large * 16)[:1500], 1)] * minute]
    for form in (form for form in FORMS if only in form):
        with (
            tempfile.TemporaryDirectory() as folder,
            running(Path(folder), model="small") as server,
        ):
            cells = []
            for masks, runs in sizes:
                outcome, cost = measure(server, FORMS[form](masks), runs)
                cells.append(cost if outcome == str(len(masks)) else outcome)
        print(f"| {form} | {' | '.join(cells)} |", flush=True)


@app.command()
def limits() -> None:
    """Uploads that are past a limit."""
    with tempfile.TemporaryDirectory() as folder, running(Path(folder), model="small") as server:
        for case, (_, make) in OVERSIZED.items():
            print(f"{case}: {', '.join(measure(server, make(), 1))}", flush=True)


@app.command()
def refusals(data: Path) -> None:
    """What becomes of CASIA-B's test sequences and of the raw CASIA-A walks."""
    print("CASIA-B, 075-124:", _tally(find_sequences(data / "casia-b", "075..124")))
    print("CASIA-A:", _tally(find_sequences(data / "casia-a")))


def _tally(entries: Sequence[Entry]) -> dict[str, int]:
    counts = Counter({"sequences": len(entries)})
    for entry in entries:
        try:
            quality = entry.read().quality
        except Problem as problem:
            counts[f"refused as {problem.code}"] += 1
            continue
        counts["frames"] += quality.frames_received
        counts.update({f"frames {why}": count for why, count in quality.frames_dropped.items()})
        counts.update(f"warned of {warning}" for warning in quality.warnings)
    return dict(counts)


if __name__ == "__main__":
    app()
