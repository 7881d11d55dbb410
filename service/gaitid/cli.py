"""The `gaitid` command. Each subcommand imports what it needs, so that `--help` is quick."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from gaitid.errors import Problem, SetupError
from gaitid_model.errors import ModelError

if TYPE_CHECKING:
    from gaitid.settings import Settings

app = typer.Typer(
    help="Identify people by their walk.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Port = Annotated[int | None, Option(help="Port to listen on.", show_default="8000")]
Device = Annotated[
    Literal["auto", "cuda", "cpu"] | None,
    Option(help="auto takes CUDA where it works; cuda fails without it.", show_default="auto"),
]
Model = Annotated[str | None, Option(help="base, small or a bundle's folder.", show_default="base")]
Out = Annotated[Path, Option(help="The new bundle's folder, which must not exist yet.")]


@app.command()
def serve(
    host: Annotated[
        str | None, Option(help="Address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Port = None,
    data_dir: Annotated[
        Path | None, Option(help="Folder for the key and database.", show_default="per user")
    ] = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Run the service. Each option is also a GAITID_* environment variable."""
    settings = _settings(host=host, port=port, data_dir=data_dir, model=model, device=device)
    from gaitid import server

    raise typer.Exit(0 if server.serve(settings) else 1)


@app.command()
def demo(
    port: Port = None,
    data_dir: Annotated[Path, Option(help="The demo's own data folder.")] = Path("demo-data"),
) -> None:
    """Run the service, enrol synthetic walkers, and identify them and a stranger."""
    from gaitid import server
    from gaitid.demo import run_demo

    # Whatever the environment says, drawn walkers stay out of a real gallery.
    own = {"host": "127.0.0.1", "database_url": None, "api_key": None}
    settings = _settings(port=port, data_dir=data_dir).model_copy(update=own)
    raise typer.Exit(0 if server.serve(settings, lambda: run_demo(settings)) else 1)


@app.command()
def export(
    weights: Annotated[
        Path, Argument(exists=True, dir_okay=False, help="GaitASMS weights, as safetensors.")
    ],
    out: Out,
    origin: Annotated[str, Option(help="How the weights were made.")] = "Not stated.",
    terms: Annotated[str, Option(help="What the weights may be used for.")] = "Not stated.",
) -> None:
    """Make a bundle from weights, and check its ONNX graphs against PyTorch."""
    if not (find_spec("torch") and find_spec("onnx")):
        raise SetupError('Export needs the train extra. In the checkout: pip install ".[train]"')
    from gaitid_model.bundle import check_free
    from gaitid_model.export import export as export_bundle

    check_free(out)
    bundle, errors = export_bundle(weights.read_bytes(), origin=origin, terms=terms)
    bundle.save(out)
    for graph, error in errors.items():
        print(f"The {graph} graph is within {error:.1e} of PyTorch.")
    print(f"Wrote {bundle.manifest.model_id} to {out}. Run `gaitid calibrate` before serving it.")


@app.command()
def calibrate(
    data: Annotated[
        Path, Argument(exists=True, file_okay=False, help="A folder of walks for each subject.")
    ],
    out: Out,
    model: Model = None,
    subjects: Annotated[
        str | None,
        Option(
            help="Subjects for the threshold, as in 075..099,120. The model must not have been "
            "trained on them.",
            show_default="all",
        ),
    ] = None,
    projection_subjects: Annotated[
        str | None, Option(help="Subjects for the search projection.", show_default="the same")
    ] = None,
    max_sequences: Annotated[
        int, Option(min=1, max=5000, help="Use a sample of this size for each of the two.")
    ] = 1000,
    device: Device = None,
) -> None:
    """Fit a bundle's threshold and search projection to labelled walks."""
    from gaitid.calibrate import calibrate_on_folder
    from gaitid_model.bundle import Bundle, check_free

    settings = _settings(model=model, device=device)
    check_free(out)
    bundle = calibrate_on_folder(
        Bundle.load(settings.model),
        data,
        subjects=subjects,
        projection_subjects=projection_subjects,
        max_sequences=max_sequences,
        device=settings.device,
    )
    bundle.save(out)
    strangers = bundle.calibration.strangers
    print(f"Wrote {out}, from {strangers.sequences} sequences of {strangers.subjects} subjects.")


def _settings(**options: Any) -> "Settings":
    """Options that were given win over the environment."""
    from pydantic import ValidationError

    from gaitid.settings import Settings

    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        faults = [
            f"GAITID_{str(fault['loc'][0]).upper()}: {fault['msg']}" for fault in error.errors()
        ]
        raise SetupError("; ".join(faults)) from None


def main() -> None:
    try:
        app()
    except (SetupError, ModelError, Problem, OSError) as error:
        sys.exit(f"Error: {error}")
