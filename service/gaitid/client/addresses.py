"""Where a request goes: the service's address, and the ids in a route's path."""

import socket
from ipaddress import ip_address
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError

from gaitid.client.errors import ClientError, invalid
from gaitid.gallery.texts import Id

_ID: TypeAdapter[str] = TypeAdapter(Id)


def service_url(text: str) -> httpx.URL:
    # The message does not quote the text, which may be a key in the wrong place.
    fault = ClientError(
        "The service's URL must be like http://HOST:PORT or https://HOST/PATH, "
        "without a user, password or query."
    )
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, UnicodeError):
        raise fault from None
    is_http = url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16
    if not is_http or url.userinfo or url.query or url.fragment:
        raise fault
    return url


def is_this_machine(host: str) -> bool:
    """No name counts but `localhost`: another could resolve elsewhere by the time it is used."""
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    if address.is_loopback or address.is_unspecified:
        return True
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    try:
        # This only looks up the route, and sends nothing. That to an own address starts there.
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect((host, 1))
            return ip_address(probe.getsockname()[0]) == address
    except OSError:
        return False


def checked_id(field: str, value: str) -> str:
    try:
        return _ID.validate_python(value)
    except ValidationError as error:
        raise invalid(field, error.errors()[0]["msg"]) from None


def path(route: str, **ids: str) -> str:
    """An empty id or `..` is refused here, because the request would act on another route."""
    return route.format_map({name: quote(checked_id(name, id), "") for name, id in ids.items()})
