"""The API key: made at the first start, stored as a hash, checked on every request."""

import hashlib
import logging
import os
import secrets
import tempfile
from pathlib import Path

from sqlalchemy import insert, select

from gaitid.gallery.database import Database
from gaitid.gallery.schema import api_keys
from gaitid.settings import Settings

KEY_FILE = "api-key"

log = logging.getLogger(__name__)


class Keys:
    def __init__(self, settings: Settings, database: Database) -> None:
        if settings.api_key:
            self._hashes = {_hash(settings.api_key.get_secret_value())}
            return
        path = settings.data_dir / KEY_FILE
        with database.setting_up() as connection:
            self._hashes = set(connection.scalars(select(api_keys.c.key_hash)))
            if not self._hashes:
                # The file comes first, so that a crash cannot leave a hash whose key is lost. One
                # that exists is kept: it may be the only copy of another database's key.
                key_hash = _hash(_read(path) or _create(path))
                connection.execute(insert(api_keys).values(key_hash=key_hash))
                self._hashes = {key_hash}
        if self.accepts(_read(path)):
            log.info("The API key is in %s", path)
        else:
            log.warning(
                "This database's API key is not in %s. If it is lost, set GAITID_API_KEY.", path
            )

    def accepts(self, key: str) -> bool:
        return _hash(key) in self._hashes


def _hash(key: str) -> str:
    # A stored key is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()


def _read(path: Path) -> str:
    return path.read_text("utf-8").strip() if path.exists() else ""


def _create(path: Path) -> str:
    key = f"gaitid_{secrets.token_urlsafe(32)}"
    descriptor, staged = tempfile.mkstemp(dir=path.parent)  # Mode 0600.
    with os.fdopen(descriptor, "w") as file:
        print(key, file=file, flush=True)
        os.fsync(descriptor)
    Path(staged).replace(path)
    return key
