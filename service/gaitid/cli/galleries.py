"""The commands that move a gallery between databases. They may run beside the service."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gaitid.cli.administering import AdminUrl, administered
from gaitid.cli.options import DataDir, Json, Model, checked
from gaitid.cli.output import print_json, say
from gaitid.errors import SetupError

app = typer.Typer(name="gallery", help="Export and import galleries.", no_args_is_help=True)


@app.command()
def export(
    file: Annotated[Path, Argument(help="A new file. It will hold biometric data, unencrypted.")],
    gallery: Annotated[str, Option(help="The gallery's name.")] = "default",
    embeddings: Annotated[bool, Option(help="Without them, an import embeds every walk.")] = True,
    url: AdminUrl = None,
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """Write a gallery to one file, whole or not at all."""
    from gaitid.gallery.texts import Id

    checked(Id, gallery=gallery)
    with administered(url, data_dir, as_json) as service:
        service.export_gallery(file, gallery=gallery, embeddings=embeddings)
    if as_json:
        print_json({"gallery": gallery, "file": str(file)})
    else:
        say(f"Wrote gallery {gallery!r} to {file}.")


@app.command("import")
def import_(
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="An export.")],
    gallery: Annotated[str, Option(help="The gallery to add it to, which is created if new.")],
    url: AdminUrl = None,
    data_dir: DataDir = None,
    model: Model = None,
    as_json: Json = False,
) -> None:
    """Add an export to a gallery. Without a URL, give the model that the service runs."""
    from gaitid.gallery.texts import Id

    checked(Id, gallery=gallery)
    if not file.is_file():
        raise SetupError(f"{file} may be read twice, so it must be a file and not a pipe.")
    with administered(url, data_dir, as_json, model) as service:
        done = service.import_gallery(file, gallery=gallery)
    if as_json:
        print_json(done)
        return
    say(f"Added {done.added:,} of the file's {done.templates:,} templates to {gallery!r}.")
    if done.to_embed:
        say(f"The service will embed {done.to_embed:,} of them before it searches the gallery.")
    if done.unusable:
        say(f"{done.unusable:,} are GEIs, which this model cannot search.")
