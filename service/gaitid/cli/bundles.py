"""The commands that make a bundle from weights or from another bundle."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gaitid.cli.options import DataFolder, Device, Fps, Model, need_train_extra, read_settings

app = typer.Typer()

Out = Annotated[Path, Option(help="The new bundle's folder, which must not exist yet.")]


@app.command()
def export(
    weights: Annotated[
        Path,
        Argument(
            exists=True, help="Safetensors, or a checkpoint of gaitid or the paper's authors."
        ),
    ],
    out: Out,
    origin: Annotated[str | None, Option(help="How the weights were made.")] = None,
    terms: Annotated[str | None, Option(help="What the weights may be used for.")] = None,
) -> None:
    """Make a bundle from weights, and check its ONNX graphs against PyTorch."""
    need_train_extra("torch", "onnx")
    from gaitid_model.bundle import check_free
    from gaitid_model.export import export as export_bundle
    from gaitid_model.networks.sources import read_source

    check_free(out)
    source = read_source(weights)
    bundle, errors = export_bundle(
        source.weights, origin=origin or source.origin, terms=terms or source.terms
    )
    bundle.save(out)
    for graph, error in errors.items():
        print(f"The {graph} graph is within {error:.1e} of PyTorch.")
    print(f"Wrote {bundle.manifest.model_id} to {out}. Run `gaitid calibrate` before serving it.")


@app.command()
def calibrate(
    data: DataFolder,
    out: Out,
    model: Model = None,
    subjects: Annotated[
        str | None,
        Option(
            help="Subjects for the threshold, as in 075..099,120. The model must not have been "
            "trained on them.",
            show_default="those not trained on",
        ),
    ] = None,
    projection_subjects: Annotated[
        str | None, Option(help="Subjects for the search projection.", show_default="the same")
    ] = None,
    false_match_rate: Annotated[
        float | None,
        Option(
            min=1e-6,
            max=0.5,
            help="The share of strangers' searches that the bundle lets match. Too few walks for "
            "it are refused.",
            show_default="0.01",
        ),
    ] = None,
    max_sequences: Annotated[
        int | None,
        Option(
            min=1,
            max=5000,
            help="Use a sample of this size for each of the two.",
            show_default="1000, or what the rate needs",
        ),
    ] = None,
    fps: Fps = None,
    device: Device = None,
) -> None:
    """Fit a bundle's threshold and search projection to labelled walks."""
    from gaitid.offline.calibrate import calibrate_on_folder, describe_threshold
    from gaitid.offline.data import Data
    from gaitid_model.bundle import check_free

    settings = read_settings(model=model, device=device)
    check_free(out)
    bundle = calibrate_on_folder(
        settings.model,
        Data(data, fps),
        subjects=subjects,
        projection_subjects=projection_subjects,
        false_match_rate=false_match_rate,
        max_sequences=max_sequences,
        device=settings.device,
    )
    bundle.save(out)
    print(f"Wrote {out}. {describe_threshold(bundle)}")
