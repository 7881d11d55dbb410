"""The commands that run the service."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from gaitid.cli.options import DataDir, Device, Model, read_settings

app = typer.Typer()

Port = Annotated[int | None, Option(help="Port to listen on.", show_default="8000")]


@app.command()
def serve(
    host: Annotated[
        str | None, Option(help="Address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Port = None,
    data_dir: DataDir = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Run the service. Each option is also a GAITID_* environment variable."""
    settings = read_settings(host=host, port=port, data_dir=data_dir, model=model, device=device)
    from gaitid import server

    raise typer.Exit(0 if server.serve(settings) else 1)


@app.command()
def demo(
    port: Port = None,
    data_dir: Annotated[Path, Option(help="The demo's own data folder.")] = Path("demo-data"),
) -> None:
    """Run the service with synthetic walkers. It identifies them, and rejects a stranger."""
    from gaitid import server
    from gaitid.demo import run_demo

    # Whatever the environment says, drawn walkers stay out of a real gallery.
    own = {"host": "127.0.0.1", "database_url": None, "api_key": None, "log_format": "text"}
    settings = read_settings(port=port, data_dir=data_dir).model_copy(update=own)
    raise typer.Exit(0 if server.serve(settings, lambda: run_demo(settings)) else 1)
