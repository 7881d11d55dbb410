"""The service's database, for the commands that work on it directly and so need no key."""

import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gaitid.errors import SetupError
from gaitid.settings import Settings
from gaitid.storage.database import Database, locate
from gaitid.storage.ledger import Caller, Ledger


def command_line() -> Caller:
    return Caller("command-line", uuid.uuid4().hex)


def require_database(settings: Settings) -> None:
    """A mistyped folder must not quietly become a new, empty database."""
    url = locate(*settings.database)
    if url.drivername == "sqlite" and not Path(str(url.database)).exists():
        raise SetupError(
            f"There is no database at {url.database}. Give the service's --data-dir or "
            "GAITID_DATABASE_URL, or run `gaitid serve` once to make one."
        )


@contextmanager
def open_ledger(settings: Settings, *, create: bool = False) -> Iterator[Ledger]:
    if create:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    else:
        require_database(settings)
    with closing(Database(*settings.database)) as database:
        yield Ledger(database)
