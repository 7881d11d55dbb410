"""The service's API for Python. It imports NumPy only for the walks that need it."""

from gaitid.client.errors import ClientError, Refused, Unreachable
from gaitid.client.routes import Client
from gaitid.client.uploads import Walk

__all__ = ["Client", "ClientError", "Refused", "Unreachable", "Walk"]
