"""Write a file whole or not at all, and never over another."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

# An export holds a whole gallery's biometric data.
EXPORT_MODE = 0o600


def check_new(path: Path) -> None:
    if os.path.lexists(path):
        raise FileExistsError(f"{path} exists. Name a new file.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder for {path}.")


def write_new(path: Path, pieces: Iterable[bytes], mode: int = 0o666) -> None:
    check_new(path)
    # Hidden, so that what a crash leaves behind is not taken for a walk.
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        staged = Path(scratch, path.name)
        staged.touch(mode)
        with staged.open("wb") as output:
            output.writelines(pieces)
            output.flush()
            os.fsync(output.fileno())
        check_new(path)
        staged.rename(path)
