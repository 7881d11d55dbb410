"""The admin key that the first start makes and leaves in the data folder."""

import logging
import os
import tempfile
from pathlib import Path

from sqlalchemy import select

from gaitid.access.key_file import KEY_FILE, read_first_key
from gaitid.access.keys import KeyRequest, hash_of, insert_key, new_secret
from gaitid.storage.database import Database
from gaitid.storage.schema import api_keys

log = logging.getLogger(__name__)


def ensure_first_key(database: Database, data_dir: Path) -> None:
    with database.setting_up() as connection:
        if not connection.scalar(select(api_keys.c.id).where(api_keys.c.generated)):
            # The file comes first, so that a crash cannot leave a hash whose key is lost. One
            # that exists is kept: it may be the only copy of another database's key.
            secret = read_first_key(data_dir) or _create(data_dir / KEY_FILE)
            insert_key(connection, KeyRequest(role="admin"), secret, generated=True)
        in_file = api_keys.c.key_hash == hash_of(read_first_key(data_dir))
        works = connection.scalar(
            select(api_keys.c.id).where(in_file, api_keys.c.revoked_at.is_(None))
        )
    if works:
        log.info("The API key is in %s", data_dir / KEY_FILE)
    else:
        log.warning(
            "No key of this database is in %s. If all are lost, run `gaitid keys create`.",
            data_dir / KEY_FILE,
        )


def _create(path: Path) -> str:
    secret = new_secret()
    descriptor, staged = tempfile.mkstemp(dir=path.parent)  # Mode 0600.
    with os.fdopen(descriptor, "w") as file:
        print(secret, file=file, flush=True)
        os.fsync(descriptor)
    Path(staged).replace(path)
    return secret
