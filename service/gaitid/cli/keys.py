"""The commands for API keys."""

import sys
from typing import Annotated

import typer
from typer import Argument, Option

from gaitid.access.roles import Role
from gaitid.cli.administering import AdminUrl, administered
from gaitid.cli.options import DataDir, Json, checked
from gaitid.cli.output import note, print_json, print_table, say

app = typer.Typer(name="keys", help="Create, list and revoke API keys.", no_args_is_help=True)


@app.command()
def create(
    role: Annotated[Role, Option(help="Each includes those before it.")],
    name: Annotated[str | None, Option(help="What or whom the key is for.")] = None,
    gallery: Annotated[str | None, Option(help="The only gallery that it may use.")] = None,
    rate_limit: Annotated[int | None, Option(min=1, max=10**9, help="Requests a minute.")] = None,
    url: AdminUrl = None,
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """Print a new key. Only its hash is stored, so this is the only copy."""
    from gaitid.gallery.texts import Id, Text

    checked(Text, name=name)
    checked(Id, gallery=gallery)
    with administered(url, data_dir, as_json) as service:
        new = service.create_key(role, name=name, gallery=gallery, rate_limit=rate_limit)
    if as_json:
        print_json(new)
    else:
        note(f"Its key_id is {new.key_id}.")
        say(str(new.key))


@app.command("list")
def list_keys(url: AdminUrl = None, data_dir: DataDir = None, as_json: Json = False) -> None:
    """Print the stored keys: a table on a terminal, and else a line of JSON for each."""
    with administered(url, data_dir, as_json) as service:
        keys = service.api_keys()
    if as_json or not sys.stdout.isatty():
        for key in keys:
            print_json(key)
        return
    print_table(
        ("Key id", "Role", "Gallery", "Rate limit", "Created", "Revoked", "Name"),
        (
            (k.key_id, k.role, k.gallery, k.rate_limit, k.created_at, k.revoked_at, k.name)
            for k in keys
        ),
    )


@app.command()
def revoke(
    key_id: Annotated[str, Argument(help="As `gaitid keys list` gives it.")],
    url: AdminUrl = None,
    data_dir: DataDir = None,
    as_json: Json = False,
) -> None:
    """Make every replica refuse a key from its next request on."""
    from gaitid.gallery.texts import Id

    checked(Id, key_id=key_id)
    with administered(url, data_dir, as_json) as service:
        service.revoke_key(key_id)
    if as_json:
        print_json({"revoked": key_id})
    else:
        say(f"Revoked {key_id}.")
