"""The commands for API keys."""

import sys
from typing import Annotated

import typer
from typer import Argument, Option

from gaitid.access.roles import Role
from gaitid.cli.options import DataDir, checked, read_settings

app = typer.Typer(name="keys", help="Create, list and revoke API keys.", no_args_is_help=True)


@app.command()
def create(
    role: Annotated[Role, Option(help="Each includes those before it.")],
    name: Annotated[str | None, Option(help="What or whom the key is for.")] = None,
    gallery: Annotated[str | None, Option(help="The only gallery that it may use.")] = None,
    rate_limit: Annotated[int | None, Option(min=1, max=10**9, help="Requests a minute.")] = None,
    data_dir: DataDir = None,
) -> None:
    """Print a new key. Only its hash is stored, so this is the only copy."""
    from gaitid.access.keys import KeyRequest, Keys
    from gaitid.cli.stored import command_line, open_ledger
    from gaitid.gallery.texts import Id, Text

    checked(Text, name=name)
    checked(Id, gallery=gallery)
    request = KeyRequest(role=role, name=name, gallery=gallery, rate_limit=rate_limit)
    with open_ledger(read_settings(data_dir=data_dir)) as ledger:
        new = Keys(ledger).create(command_line(), request)
    print(f"Its key_id is {new.key_id}.", file=sys.stderr)
    print(new.key)


@app.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Print a line of JSON for each stored key."""
    from gaitid.access.keys import Keys
    from gaitid.cli.stored import open_ledger

    with open_ledger(read_settings(data_dir=data_dir)) as ledger:
        for key in Keys(ledger).all():
            print(key.model_dump_json())


@app.command()
def revoke(
    key_id: Annotated[str, Argument(help="As `gaitid keys list` gives it.")],
    data_dir: DataDir = None,
) -> None:
    """Make every replica refuse a key from its next request on."""
    from gaitid.access.keys import Keys
    from gaitid.cli.stored import command_line, open_ledger
    from gaitid.gallery.texts import Id

    checked(Id, key_id=key_id)
    with open_ledger(read_settings(data_dir=data_dir)) as ledger:
        Keys(ledger).revoke(command_line(), key_id)
    print(f"Revoked {key_id}.")
