"""The commands that read one walk on this machine, as the service would."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from gaitid.cli.options import Fps, WalkPath
from gaitid.errors import SetupError

app = typer.Typer()


@app.command()
def inspect(
    walk: WalkPath,
    picture: Annotated[
        Path | None, Option(help="A new .png for the GEI and the normalised frames.")
    ] = None,
    fps: Fps = None,
) -> None:
    """Print a walk's quality as JSON, or the reason that it cannot be used."""
    from gaitid.datasets.folders import read_sequence
    from gaitid.ingest.preview import preview

    frames, quality = read_sequence(walk, fps)
    if picture:
        _write_new(picture, ".png", preview(frames))
    print(quality.model_dump_json(indent=2))


@app.command()
def convert(
    walk: WalkPath,
    out: Annotated[Path, Option(help="A new .gait file.")],
    fps: Fps = None,
) -> None:
    """Normalise a walk, or an OpenGait pickle, into the packed form that the service takes."""
    from gaitid.datasets.folders import read_sequence
    from gaitid.ingest.formats import bits

    frames, quality = read_sequence(walk, fps)
    _write_new(out, ".gait", bits.write(frames))
    dropped = "".join(f", {count} {reason}" for reason, count in quality.frames_dropped.items())
    print(
        f"Wrote {len(frames)} frames at 25 fps to {out} ({quality.frames_received} read{dropped})."
    )
    if quality.warnings:
        print(f"Warnings: {', '.join(quality.warnings)}.")


def _write_new(path: Path, suffix: str, data: bytes) -> None:
    if path.suffix.lower() != suffix:
        raise SetupError(f"The name {path} must end in {suffix}.")
    with path.open("xb") as file:
        file.write(data)
