from tests.clients import client, key, relay, relayed, url

__all__ = ["client", "key", "relay", "relayed", "url"]
