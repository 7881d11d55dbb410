"""The commands that move a gallery between databases. They may run beside the service."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gaitid.cli.options import DataDir, Model, checked, read_settings
from gaitid.errors import SetupError

app = typer.Typer(name="gallery", help="Export and import galleries.", no_args_is_help=True)

Gallery = Annotated[str, Option(help="The gallery's name in the database.")]


@app.command()
def export(
    file: Annotated[Path, Argument(help="A new file. It will hold biometric data, unencrypted.")],
    gallery: Gallery = "default",
    embeddings: Annotated[bool, Option(help="Without them, an import embeds every walk.")] = True,
    data_dir: DataDir = None,
) -> None:
    """Write a gallery to one file, whole or not at all."""
    from gaitid.cli.stored import command_line, open_ledger
    from gaitid.gallery import exporting
    from gaitid.gallery.texts import Id

    checked(Id, gallery=gallery)
    if file.exists() or not file.parent.is_dir():
        raise SetupError(f"{file} exists, or its folder does not. Name a new file.")
    with (
        open_ledger(read_settings(data_dir=data_dir)) as ledger,
        tempfile.TemporaryDirectory(dir=file.parent) as scratch,
    ):
        staged = Path(scratch, file.name)
        staged.touch(0o600)
        with staged.open("wb") as output:
            output.writelines(exporting.export(ledger, command_line(), gallery, embeddings))
            output.flush()
            os.fsync(output.fileno())
        staged.rename(file)
    print(f"Wrote gallery {gallery!r} to {file}.")


@app.command("import")
def import_(
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="An export.")],
    gallery: Annotated[str, Option(help="The gallery to add it to, which is created if new.")],
    data_dir: DataDir = None,
    model: Model = None,
) -> None:
    """Add an export to a gallery. Give the model that the service runs."""
    from gaitid.cli.stored import command_line, open_ledger
    from gaitid.gallery.importing import Import
    from gaitid.gallery.store import Store
    from gaitid.gallery.texts import Id
    from gaitid_model.bundle import Bundle

    checked(Id, gallery=gallery)
    if not file.is_file():
        raise SetupError(f"{file} is read twice, so it must be a file and not a pipe.")
    settings = read_settings(data_dir=data_dir, model=model)
    bundle = Bundle.load(settings.model)
    with open_ledger(settings, create=True) as ledger, file.open("rb") as source:
        done = Import(ledger, Store(ledger.database, bundle), gallery, source).run(command_line())
    print(f"Added {done.added:,} of the file's {done.templates:,} templates to {gallery!r}.")
    if done.to_embed:
        print(f"The service will embed {done.to_embed:,} of them before it searches the gallery.")
