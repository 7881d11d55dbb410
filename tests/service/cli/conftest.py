from tests.clients import client, gaitid, key, relay, url

__all__ = ["client", "gaitid", "key", "relay", "url"]
