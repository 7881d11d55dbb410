"""The command that says whether a service is sound."""

import os
import socket
from contextlib import closing
from typing import TYPE_CHECKING

import typer

from gaitid.cli.options import URL_VARIABLE, DataDir, Device, Json, Model, Url, read_settings
from gaitid.cli.output import print_json, say
from gaitid.errors import SetupError

if TYPE_CHECKING:
    from gaitid.client.answers import Report
    from gaitid.settings import Settings

app = typer.Typer()


@app.command()
def check(
    url: Url = None,
    data_dir: DataDir = None,
    model: Model = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Compare a service's indexes with its database. Print its device and versions too.

    If none runs here, this loads one as a start would. The exit status is 1 if they differ.
    """
    from gaitid.cli.remote import connected

    settings = read_settings(data_dir=data_dir, model=model, device=device)
    if url is not None or os.environ.get(URL_VARIABLE) or _listens(settings):
        with connected(url, data_dir, as_json=as_json) as client:
            where, report = client.url, client.check()
    else:
        where, report = "a fresh load; no service runs here", _load(settings)
    if as_json:
        print_json(report)
    else:
        _describe(where, report)
    if not report.ok:
        raise SetupError("An index differs from the database. A restart builds it again.")


def _describe(where: str, report: "Report") -> None:
    say(f"Checked: {where}")
    say(f"Model: {report.model} on {report.device}; index on {report.index_device}")
    say(f"Versions: {', '.join(map(' '.join, report.versions.items()))}")
    for gallery in report.galleries:
        say(
            "Gallery {name!r}: {templates:,} templates, {indexed:,} indexed, {waiting:,} to embed, "
            "{differences:,} different".format(**gallery.model_dump())
        )
        if gallery.unusable:
            say(f"  {gallery.unusable:,} are GEIs, which this model cannot search.")
    if report.ok:
        say("The indexes agree with the database.")


def _listens(settings: "Settings") -> bool:
    from gaitid.cli.remote import WILDCARDS

    try:
        with socket.create_connection(
            (WILDCARDS.get(settings.host, settings.host), settings.port), 5
        ):
            return True
    except OSError:
        return False


def _load(settings: "Settings") -> "Report":
    from gaitid.cli.stored import require_database
    from gaitid.client.answers import Report
    from gaitid.service import Service

    require_database(settings)
    with closing(Service(settings)) as service:
        service.worker.check_known_answer()
        return Report.model_validate(service.check().model_dump())
