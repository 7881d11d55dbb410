"""The service's database, for the commands that work on it directly and so need no key."""

import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from gaitid.access.keys import Key, KeyRequest, Keys, NewKey
from gaitid.access.roles import Role
from gaitid.errors import SetupError
from gaitid.gallery import exporting
from gaitid.gallery.importing import Import, Imported
from gaitid.gallery.store import Store
from gaitid.new_files import EXPORT_MODE, check_new, write_new
from gaitid.settings import Settings
from gaitid.storage.database import Database, locate
from gaitid.storage.ledger import Caller, Ledger
from gaitid_model.bundle import Bundle


class Stored:
    """Its methods are those of the client that have the same names."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._caller = settings, Caller("command-line", uuid.uuid4().hex)

    def api_keys(self) -> list[Key]:
        with self._ledger() as ledger:
            return Keys(ledger).all()

    def create_key(
        self, role: Role, *, name: str | None, gallery: str | None, rate_limit: int | None
    ) -> NewKey:
        request = KeyRequest(role=role, name=name, gallery=gallery, rate_limit=rate_limit)
        with self._ledger() as ledger:
            return Keys(ledger).create(self._caller, request)

    def revoke_key(self, key_id: str) -> None:
        with self._ledger() as ledger:
            Keys(ledger).revoke(self._caller, key_id)

    def export_gallery(self, file: Path, *, gallery: str, embeddings: bool) -> None:
        check_new(file)
        with self._ledger() as ledger:
            pieces = exporting.export(ledger, self._caller, gallery, embeddings)
            write_new(file, pieces, EXPORT_MODE)

    def import_gallery(self, file: Path, *, gallery: str) -> Imported:
        bundle = Bundle.load(self._settings.model)
        with self._ledger(create=True) as ledger, file.open("rb") as source:
            return Import(ledger, Store(ledger.database, bundle), gallery, source).run(self._caller)

    @contextmanager
    def _ledger(self, *, create: bool = False) -> Iterator[Ledger]:
        if create:
            self._settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        else:
            require_database(self._settings)
        with closing(Database(*self._settings.database)) as database:
            yield Ledger(database)


def require_database(settings: Settings) -> None:
    """A mistyped folder must not quietly become a new, empty database."""
    url = locate(*settings.database)
    if url.drivername == "sqlite" and not Path(str(url.database)).exists():
        raise SetupError(
            f"There is no database at {url.database}. Give the service's --data-dir or "
            "GAITID_DATABASE_URL, or run `gaitid serve` once to make one."
        )
