"""The commands that read walks on this machine, as the service would."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gaitid.cli.exits import Exit, Failure
from gaitid.cli.options import Fps, Json, WalkPath
from gaitid.cli.output import counted, describe, note, print_json, say
from gaitid.errors import SetupError
from gaitid.new_files import write_new

app = typer.Typer()


@app.command()
def inspect(
    walk: WalkPath,
    picture: Annotated[
        Path | None, Option(help="A new .png for the GEI and the normalised frames.")
    ] = None,
    fps: Fps = None,
) -> None:
    """Print a walk's quality as JSON, or why it is unusable."""
    from gaitid.datasets.folders import read_sequence
    from gaitid.ingest.preview import preview

    frames, quality = read_sequence(walk, fps)
    if picture:
        _write(picture, ".png", preview(frames))
    print(quality.model_dump_json(indent=2))


@app.command()
def convert(
    path: Annotated[
        Path, Argument(exists=True, help="A walk, a pickle, or a folder of them for each subject.")
    ],
    out: Annotated[Path, Option(help="A new .gait file; for a tree, a folder.")],
    fps: Fps = None,
    as_json: Json = False,
) -> None:
    """Turn walks or OpenGait's pickles into packed bits. The service takes those as they are."""
    has_folders = path.is_dir() and any(child.is_dir() for child in path.iterdir())
    if has_folders and out.suffix.lower() != ".gait":
        _convert_tree(path, out, fps, as_json)
        return
    from gaitid.datasets.folders import read_sequence
    from gaitid.ingest.formats import bits

    frames, quality = read_sequence(path, fps)
    _write(out, ".gait", bits.write(frames))
    if as_json:
        print_json({"frames": len(frames), "quality": quality.model_dump(mode="json")})
    else:
        say(f"Wrote {len(frames)} frames at 25 fps to {out}.", describe(quality))


def _convert_tree(root: Path, out: Path, fps: float | None, as_json: bool) -> None:
    from gaitid.conversion import convert_tree
    from gaitid.terminal import Terminal

    with Terminal() as terminal:
        done = convert_tree(root, out, fps, terminal)
    for path, reason in done.failed.items():
        note(f"Failed {path}: {reason}")
    if as_json:
        print_json(done._asdict())
    else:
        say(f"Wrote {counted(done.written, 'walk')} to {out}, and kept {done.kept:,}.")
    if done.failed:
        raise Failure(f"{counted(len(done.failed), 'walk')} failed.", Exit.REFUSED)


def _write(path: Path, suffix: str, data: bytes) -> None:
    if path.suffix.lower() != suffix:
        raise SetupError(f"The name {path} must end in {suffix}.")
    write_new(path, [data])
