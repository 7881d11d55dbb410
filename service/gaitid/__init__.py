"""A REST service that identifies people by their walk, and its client."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gaitid.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> "type[Client]":
    """Every command imports this package, and few of them need httpx."""
    if name != "Client":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from gaitid.client import Client

    return Client
