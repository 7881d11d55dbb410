"""The commands that train a model and look into it."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from gaitid.cli.options import (
    AnyModel,
    DataFolder,
    Device,
    Fps,
    WalkPath,
    need_train_extra,
    read_settings,
)
from gaitid.errors import SetupError

INTERRUPTED = 130

app = typer.Typer()

PartitionFile = Annotated[
    Path | None,
    Option(
        "--partition",
        exists=True,
        dir_okay=False,
        help="JSON with TRAIN_SET and TEST_SET subjects.",
    ),
]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change one field, as in batch.clips=8."),
]
Steps = Annotated[int | None, Option(min=0, show_default="the recipe's")]
CacheFolder = Annotated[
    Path | None,
    Option(
        envvar="GAITID_CACHE_DIR",
        help="Folder for the packed silhouettes and embeddings.",
        show_default="per user",
    ),
]


@app.command()
def train(
    data: DataFolder,
    out: Annotated[Path, Option(help="The run's folder. An unfinished run in it is resumed.")],
    recipe: Annotated[
        str | None,
        Option(help="One that `gaitid recipes` lists.", show_default="gaitasms-base, or --init's"),
    ] = None,
    steps: Steps = None,
    minutes: Annotated[
        float | None, Option(min=0.001, help="Train for this long, in place of --steps.")
    ] = None,
    init: Annotated[
        str | None, Option(help="Fine-tune base, small, dcrm, a bundle, a run or a checkpoint.")
    ] = None,
    config: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="TOML that changes the recipe.")
    ] = None,
    settings: Changes = None,
    partition: PartitionFile = None,
    terms: Annotated[
        str | None, Option(help="What the weights may be used for.", show_default="those of --init")
    ] = None,
    fps: Fps = None,
    cache_dir: CacheFolder = None,
    device: Device = None,
) -> None:
    """Train on labelled walks, and leave a calibrated bundle in OUT/bundle."""
    if steps is not None and minutes is not None:
        raise typer.BadParameter("Give --steps or --minutes, not both.")
    need_train_extra("torch", "onnx")
    from gaitid.offline import train as command
    from gaitid.offline.data import Data
    from gaitid_model.training.run import Run

    finished = command.train(
        Data(data, fps, cache_dir),
        Run(out),
        recipe_name=recipe,
        config=config,
        changes=_changes(settings, steps=steps, minutes=minutes),
        partition_file=partition,
        init=init,
        terms=terms,
        device=read_settings(device=device).device,
    )
    raise typer.Exit(0 if finished else INTERRUPTED)


@app.command()
def recipes(name: Annotated[str | None, Argument(help="Print this one as TOML.")] = None) -> None:
    """List the training recipes."""
    from gaitid_model.training.recipes import RECIPES, named

    if name:
        print(named(name).to_toml(), end="")
        return
    for key, (description, _) in RECIPES.items():
        print(f"{key:<25}{description}")


@app.command()
def evaluate(
    data: DataFolder,
    model: AnyModel = None,
    out: Annotated[Path, Option(help="Folder for scores.json and report.html.")] = Path(
        "evaluation"
    ),
    protocol: Annotated[
        Literal["casia-b", "ou-mvlp", "generic"] | None, Option(show_default="by the folder names")
    ] = None,
    pooling: Annotated[
        Literal["windows", "whole"],
        Option(help="The service's windows, or the paper's one pass over the whole sequence."),
    ] = "windows",
    subjects: Annotated[
        str | None, Option(help="As in 075..099,120.", show_default="those not trained on")
    ] = None,
    partition: PartitionFile = None,
    gallery_walks: Annotated[
        str | None, Option(help="The walks to enrol, with commas.", show_default="the protocol's")
    ] = None,
    fps: Fps = None,
    cache_dir: CacheFolder = None,
    device: Device = None,
) -> None:
    """Score a model on labelled walks. An interrupted run resumes."""
    need_train_extra("torch", "matplotlib", "jinja2")
    from gaitid.offline import evaluate as command
    from gaitid.offline.data import Data
    from gaitid.offline.models import Model

    settings = read_settings(model=model, device=device)
    command.evaluate(
        Data(data, fps, cache_dir),
        Model(settings, pooling),
        out,
        protocol_name=protocol,
        gallery_walks=[walk.strip() for walk in gallery_walks.split(",")]
        if gallery_walks
        else None,
        partition_file=partition,
        selection=subjects,
    )


@app.command()
def crossvalidate(
    data: DataFolder,
    out: Annotated[Path, Option(help="Folder for the scores. Its finished folds are reused.")],
    folds: Annotated[int, Option(min=1, max=10, help="Run only the first few of the 10.")] = 10,
    ablation: Annotated[
        bool, Option("--ablation", help="Also each branch alone, with and without BCGR.")
    ] = False,
    steps: Steps = None,
    settings: Changes = None,
    subjects: Annotated[str | None, Option(help="As in 001..074.", show_default="all")] = None,
    fps: Fps = None,
    cache_dir: CacheFolder = None,
    device: Device = None,
) -> None:
    """Score DCRM as its paper does: train on nine tenths of everybody's walks, name the rest."""
    need_train_extra("torch")
    from gaitid.offline import crossvalidate as command
    from gaitid.offline.data import Data

    command.crossvalidate(
        Data(data, fps, cache_dir),
        out,
        folds=folds,
        ablation=ablation,
        selection=subjects,
        changes=_changes(settings, steps=steps),
        device=read_settings(device=device).device,
    )


@app.command()
def explain(
    walk: WalkPath,
    model: AnyModel = None,
    out: Annotated[Path, Option(help="The picture: .png, .svg or .pdf.")] = Path("explanation.png"),
    frames: Annotated[
        int, Option(min=1, max=24, help="How many frames of one stride to draw.")
    ] = 8,
    fps: Fps = None,
) -> None:
    """Draw a walk's edge mask, and its heat maps after ASRE 1 and MSTA."""
    need_train_extra("torch", "matplotlib")
    from gaitid.datasets.folders import read_sequence
    from gaitid_model.explanation import draw, explain
    from gaitid_model.networks.gaitasms import GaitASMS
    from gaitid_model.networks.sources import read_source
    from gaitid_model.networks.weights import load_network

    network = load_network(read_source(read_settings(model=model).model).weights)
    if not isinstance(network, GaitASMS):
        raise SetupError("These maps are GaitASMS's. `gaitid inspect --picture` draws a GEI.")
    draw(explain(network, read_sequence(walk, fps).frames), frames, out)
    print(f"Wrote {out}.")


def _changes(settings: list[str] | None, **options: float | None) -> dict[str, Any]:
    from gaitid_model.training.recipe import parse_setting

    given = {name: value for name, value in options.items() if value is not None}
    return dict(map(parse_setting, settings or [])) | given
