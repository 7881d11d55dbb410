"""Each built-in model's size, and its time for a real walk. DATA: see `accuracy`."""

import tempfile
from pathlib import Path

import typer

from gaitid.bench import inputs
from gaitid.bench.served import running
from gaitid.bench.timing import rate, timed
from gaitid.ingest.formats import bits
from gaitid.pools import usable_cores
from gaitid_model.bundle import BUILT_IN

WALKS, LOAD_SECONDS = 41, 8


def main(data: Path) -> None:
    walks = inputs.recorded(data / "casia-a", WALKS)
    zips = [inputs.as_zip(walk.files) for walk in walks]
    packed = [bits.write(walk.read()) for walk in walks]
    for name, folder in BUILT_IN.items():
        size = sum(path.stat().st_size for path in folder.iterdir())
        with tempfile.TemporaryDirectory() as scratch, running(Path(scratch), model=name) as server:
            for number, upload in enumerate(packed):
                server.enroll(str(number), upload)
            total, count = (
                server.metric(f"gaitid_stage_seconds_{part}", stage="embed")
                for part in ("sum", "count")
            )
            print(
                f"{name}: {size / 1e6:.1f} MB; embed {1000 * total / count:.1f} ms on average; "
                f"/identify a zip {timed(server.identify, zips)}; "
                f"packed bits {timed(server.identify, packed)}, and "
                f"{rate(server.client, '/identify', packed, 2 * usable_cores(), LOAD_SECONDS):.0f}"
                " a second",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
