"""One SQLite file for each data folder: its normalised frames, and their embeddings."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gaitid.errors import SetupError
from gaitid.gallery.encoding import pack_vector, unpack_vectors
from gaitid_model.arrays import Floats

# It is part of the file's name. Raise it when the tables change.
VERSION = 1
MODELS_KEPT = 4
SCHEMA = """
PRAGMA auto_vacuum = FULL;
PRAGMA foreign_keys = ON;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS sequences (
    location BLOB PRIMARY KEY, stamp TEXT, length INTEGER, digest TEXT, refusal TEXT, bits BLOB
);
CREATE TABLE IF NOT EXISTS models (key TEXT PRIMARY KEY, used REAL);
CREATE TABLE IF NOT EXISTS embeddings (
    location BLOB REFERENCES sequences ON DELETE CASCADE,
    model TEXT REFERENCES models ON DELETE CASCADE,
    parts INTEGER,
    numbers BLOB,
    PRIMARY KEY (location, model)
);
"""


class Row(NamedTuple):
    stamp: str = ""
    """Changes whenever the sequence's files, or the way of reading them, do."""
    length: int = 0
    digest: str = ""
    refusal: str = ""


class Cache:
    """It holds silhouettes, so only its owner may read it."""

    def __init__(self, folder: Path, data: Path) -> None:
        self._data = data
        name = hashlib.sha256(os.fsencode(data.resolve())).hexdigest()[:16]
        self.path = folder / f"data-{name}-{VERSION}.sqlite"
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self.path.touch(0o600)
        try:
            self._database = sqlite3.connect(self.path, timeout=600)
            self._database.executescript(SCHEMA)
        except sqlite3.DatabaseError as error:
            raise SetupError(f"The cache {self.path} is unusable ({error}). Delete it.") from error

    def close(self) -> None:
        self._database.close()

    def rows(self) -> dict[Path, Row]:
        found = self._database.execute(
            "SELECT location, stamp, length, digest, refusal FROM sequences"
        )
        return {self._data / os.fsdecode(location): Row(*row) for location, *row in found}

    def forget(self, locations: Iterable[Path]) -> None:
        """With their embeddings."""
        with self._database:
            keys = [(self._key(location),) for location in locations]
            self._database.executemany("DELETE FROM sequences WHERE location = ?", keys)

    def add(self, sequences: Iterable[tuple[Path, Row, bytes]]) -> None:
        values = [(self._key(location), *row, bits) for location, row, bits in sequences]
        with self._database:
            self._database.executemany("INSERT INTO sequences VALUES (?, ?, ?, ?, ?, ?)", values)

    def bits(self, location: Path, digest: str) -> bytes:
        query = "SELECT bits FROM sequences WHERE location = ? AND digest = ?"
        return bytes(self._one(query, location, digest)[0])

    def embedded(self, model: str) -> set[Path]:
        """Where `model` has embeddings. Those of the models longest out of use are dropped."""
        with self._database as database:
            database.execute(
                "INSERT INTO models VALUES (?, ?) ON CONFLICT DO UPDATE SET used = excluded.used",
                (model, time.time()),
            )
            recent = f"SELECT key FROM models ORDER BY used DESC LIMIT {MODELS_KEPT}"
            database.execute(f"DELETE FROM models WHERE key NOT IN ({recent})")
        found = self._database.execute("SELECT location FROM embeddings WHERE model = ?", (model,))
        return {self._data / os.fsdecode(location) for (location,) in found}

    def add_embeddings(self, model: str, embeddings: Iterable[tuple[Path, Floats]]) -> None:
        """In fp16, as the service keeps its templates."""
        values = [(self._key(at), model, len(x), pack_vector(x)) for at, x in embeddings]
        with self._database:
            self._database.executemany(
                "INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?, ?)", values
            )

    def embedding(self, model: str, location: Path) -> Floats:
        query = "SELECT parts, numbers FROM embeddings WHERE location = ? AND model = ?"
        parts, numbers = self._one(query, location, model)
        return unpack_vectors([numbers]).reshape(parts, -1)

    def _one(self, query: str, location: Path, value: str) -> sqlite3.Row:
        found: list[sqlite3.Row]
        found = self._database.execute(query, (self._key(location), value)).fetchall()
        if not found:
            raise SetupError(f"Another command has changed {location} in the cache. Start again.")
        return found[0]

    def _key(self, location: Path) -> bytes:
        return os.fsencode(location.relative_to(self._data))
