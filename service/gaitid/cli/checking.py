"""The command that says whether a service is sound."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from gaitid.cli.options import DataDir, Device, Model, read_settings
from gaitid.errors import SetupError

if TYPE_CHECKING:
    from gaitid.settings import Settings

app = typer.Typer()

WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@app.command()
def check(
    url: Annotated[
        str | None, Option(help="A running service.", show_default="GAITID_HOST and GAITID_PORT")
    ] = None,
    data_dir: DataDir = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Compare a service's indexes with its database, and print its device and versions.

    If none runs here, this loads one as a start would. The exit status is 1 if they differ.
    """
    settings = read_settings(data_dir=data_dir, model=model, device=device)
    where, report = _ask(url, settings) or ("a fresh load; no service runs here", _load(settings))
    print(f"Checked: {where}")
    print(f"Model: {report['model']} on {report['device']}; index on {report['index_device']}")
    print(f"Versions: {', '.join(map(' '.join, report['versions'].items()))}")
    for gallery in report["galleries"]:
        print(
            "Gallery {name!r}: {templates:,} templates, {indexed:,} indexed, {waiting:,} to embed, "
            "{differences:,} different".format(**gallery)
        )
    if not report["ok"]:
        raise SetupError("An index differs from the database. A restart builds it again.")
    print("The indexes agree with the database.")


def _ask(url: str | None, settings: "Settings") -> tuple[str, dict[str, Any]] | None:
    import httpx

    from gaitid.access.first_key import read_first_key

    host = WILDCARDS.get(settings.host, settings.host)
    address = url or str(httpx.URL(scheme="http", host=host, port=settings.port))
    given = settings.api_key
    key = given.get_secret_value() if given else read_first_key(settings.data_dir)
    try:
        response = httpx.get(
            f"{address.rstrip('/')}/check",
            headers={"Authorization": f"Bearer {key}".strip()},
            timeout=httpx.Timeout(600, connect=5),
            trust_env=False,
        )
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        if isinstance(error, httpx.ConnectError) and not url:
            return None
        raise SetupError(f"Cannot reach {address}: {error}") from error
    if response.status_code in (401, 403):
        raise SetupError(f"{address} refuses the key. Set GAITID_API_KEY to an admin key of it.")
    if not (response.is_success and response.headers.get("content-type") == "application/json"):
        raise SetupError(f"{address} answered {response.status_code}: {response.text[:300]!r}")
    return address, response.json()


def _load(settings: "Settings") -> dict[str, Any]:
    from gaitid.cli.stored import require_database
    from gaitid.service import Service

    require_database(settings)
    with closing(Service(settings)) as service:
        service.worker.check_known_answer()
        return service.check().model_dump()
