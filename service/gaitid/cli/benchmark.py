"""The command that measures speed on this machine."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gaitid.cli.options import Device, Model, need_train_extra, read_settings
from gaitid.errors import SetupError

# Walks to time, and seconds under load.
QUICK, FULL = (9, 3.0), (41, 15.0)

app = typer.Typer()


@app.command()
def bench(
    data: Annotated[
        Path | None,
        Argument(
            exists=True,
            file_okay=False,
            help="A data set whose walks are folders of PNGs.",
            show_default="drawn walkers",
        ),
    ] = None,
    quick: Annotated[bool, Option("--quick", help="Time 9 walks, not 41.")] = False,
    templates: Annotated[
        int, Option(min=100, help="For the search. Each takes the baseline 64 KB of memory.")
    ] = 100_000,
    json: Annotated[Path | None, Option(dir_okay=False, help="A file for the figures.")] = None,
    chart: Annotated[Path | None, Option(dir_okay=False, help="An .svg or .png file.")] = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Time the service beside the usual PyTorch and OpenCV code. Your galleries are not touched."""
    need_train_extra("torch", "matplotlib")
    for file in (json, chart):
        if file and not file.parent.is_dir():
            raise SetupError(f"There is no folder for {file}.")
    if chart and chart.suffix.lower() not in (".svg", ".png"):
        raise SetupError("The chart's name must end in .svg or .png.")
    from gaitid.bench import inputs
    from gaitid.bench.comparison import Plan, compare

    settings, (count, seconds) = read_settings(model=model, device=device), QUICK if quick else FULL
    walks = inputs.recorded(data, 1 + count) if data else inputs.drawn(1 + count)
    plan = Plan(walks, templates, seconds)
    report = compare(settings, plan, lambda text: print(text, flush=True))
    if json:
        json.write_text(report.model_dump_json(indent=2) + "\n", "utf-8")
    if chart:
        report.draw(chart)
