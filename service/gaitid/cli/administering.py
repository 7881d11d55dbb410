"""Where `keys` and `gallery` act: on a service at a URL, or on the database itself."""

import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from gaitid.cli.options import URL_VARIABLE, read_settings
from gaitid.errors import SetupError

if TYPE_CHECKING:
    from gaitid.cli.stored import Stored
    from gaitid.client import Client

AdminUrl = Annotated[
    str | None,
    Option(help="A service to ask, in place of the database.", show_default=URL_VARIABLE),
]


def administered(
    url: str | None, data_dir: Path | None, as_json: bool, model: str | None = None
) -> "AbstractContextManager[Client | Stored]":
    """An option wins over a variable, so `--data-dir` alone always means the database."""
    settings = read_settings(data_dir=data_dir, model=model)
    if url is None and not data_dir:
        url = os.environ.get(URL_VARIABLE) or None
        if url and settings.database_url:
            raise SetupError(
                f"{URL_VARIABLE} and GAITID_DATABASE_URL are both set. Give --url for the "
                f"service, or unset {URL_VARIABLE} for the database."
            )
    if url is None:
        from gaitid.cli.stored import Stored

        return nullcontext(Stored(settings))
    from gaitid.cli.remote import connected

    return connected(url, data_dir, as_json=as_json)
