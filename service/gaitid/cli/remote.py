"""Find the running service and its key, for the commands that speak to it."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from gaitid.access.key_file import read_first_key
from gaitid.cli.exits import Exit, Failure, exit_for
from gaitid.cli.options import URL_VARIABLE, read_settings
from gaitid.cli.output import print_json
from gaitid.client import Client, ClientError, Refused, Unreachable
from gaitid.client.addresses import is_this_machine, service_url
from gaitid.errors import SetupError
from gaitid.settings import Settings

WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@contextmanager
def connected(
    url: str | None, data_dir: Path | None, *, as_json: bool = False, normalise: bool = False
) -> Iterator[Client]:
    """The client's errors become the command's."""
    settings = read_settings(data_dir=data_dir)
    address = address_of(url, settings)
    try:
        with Client(address, key_for(address, settings), normalise=normalise) as client:
            yield client
    except Refused as refusal:
        if as_json:
            print_json(refusal.problem)
        detail = refusal.detail
        if refusal.status == httpx.codes.UNAUTHORIZED and not settings.api_key:
            detail = (
                f"There is no key of {address} in {settings.data_dir}. "
                "Give that service's --data-dir, or set GAITID_API_KEY."
            )
        raise Failure(f"{detail} ({refusal.code})", exit_for(refusal.status)) from refusal
    except Unreachable as error:
        absent = url is None and isinstance(error.__cause__, httpx.ConnectError)
        hint = f". Start `gaitid serve`, or give --url or {URL_VARIABLE}." if absent else ""
        raise Failure(f"{error}{hint}", Exit.UNAVAILABLE) from error
    except ClientError as error:
        raise SetupError(str(error)) from error


def address_of(url: str | None, settings: Settings) -> str:
    if url is not None:
        return url
    if named := os.environ.get(URL_VARIABLE):
        return named
    host = WILDCARDS.get(settings.host, settings.host)
    # As the service resolves it, and only once, so that the key goes where it was meant to.
    host = f"[{host}]" if ":" in host else socket.gethostbyname(host)
    return f"http://{host}:{settings.port}"


def key_for(address: str, settings: Settings) -> str:
    """Nobody chose to send the data folder's key, an admin's, so it stays on this machine."""
    host = service_url(address).host
    if settings.api_key:
        return settings.api_key.get_secret_value()
    if not is_this_machine(host):
        raise Failure(f"The data folder's key is not sent to {host}. Set GAITID_API_KEY.", Exit.KEY)
    return read_first_key(settings.data_dir)
