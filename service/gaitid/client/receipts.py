"""Which template each walk of a tree became, so that a second run need not send it again."""

import hashlib
import os
from collections import defaultdict
from pathlib import Path

import platformdirs

from gaitid.datasets.paths import paths_of
from gaitid.errors import SetupError


class Receipts:
    """They hold only hashes and random ids. Whether a template still exists, the service knows."""

    def __init__(self, root: Path, folder: Path | None = None) -> None:
        folder = folder or platformdirs.user_cache_path("gaitid", False)
        name = hashlib.sha256(os.fsencode(root.resolve())).hexdigest()[:16]
        self._file = folder / f"enrolled-{name}.txt"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file.touch(0o600)
        except OSError as error:
            raise SetupError(
                f"Cannot record what was sent in {folder}: {error.strerror}. Give a --cache-dir."
            ) from error
        self._templates = defaultdict[str, set[str]](set)
        for line in self._file.read_text("ascii", "replace").splitlines():
            digest, _, template_id = line.partition(" ")
            self._templates[digest].add(template_id)

    def templates_of(self, digest: str) -> set[str]:
        """One for each gallery and subject that the walk was sent to."""
        return self._templates.get(digest, set())

    def add(self, digest: str, template_id: str) -> None:
        with self._file.open("a", encoding="ascii") as file:
            # The break comes first, so that a line that a crash cut short spoils no other.
            file.write(f"\n{digest} {template_id}")


def digest_of(walk: Path, fps: float | None) -> str:
    """Of all that decides the frames. Reading is far quicker than decoding, and unlike a file's
    time it cannot miss a change."""
    digest = hashlib.sha256(repr(fps).encode())
    for path in map(Path, paths_of(walk)):
        with path.open("rb") as file:
            digest.update(os.fsencode(path.name) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:32]
