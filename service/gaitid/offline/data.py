"""What `train` and `evaluate` share: a data folder, its cache, and the report of its skips."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import platformdirs

from gaitid.datasets.cache import Cache
from gaitid.datasets.packing import Skipped
from gaitid.errors import SetupError
from gaitid.terminal import Terminal, printable

SKIPS_SHOWN = 3


class Data(NamedTuple):
    folder: Path
    fps: float
    cache_folder: Path | None

    @property
    def name(self) -> str:
        return printable(self.folder.resolve().name)

    def open_cache(self) -> Cache:
        return Cache(
            self.cache_folder or platformdirs.user_cache_path("gaitid", False), self.folder
        )

    def present(
        self, wanted: Sequence[str], subjects: Sequence[str], terminal: Terminal
    ) -> list[str]:
        """Those of a partition's subjects that the folder has."""
        have = set(subjects)
        found = [name for name in wanted if name in have]
        missing = [name for name in wanted if name not in have]
        if missing and not found:
            raise SetupError(
                f"The partition names subjects such as {missing[0]!r}, but those in "
                f"{self.folder} are named like {subjects[0]!r}."
            )
        if missing:
            terminal.say(
                f"The data lacks {len(missing)} subjects of the partition, like {missing[0]!r}."
            )
        return found


def report_skips(skipped: Sequence[Skipped], total: int, path: Path, terminal: Terminal) -> None:
    lines = [printable(f"{skip.entry.location}: {skip.reason}") for skip in skipped]
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    if lines:
        terminal.say(f"Skipped {len(lines):,} of {total:,} sequences; {path} lists them.")
    for line in lines[:SKIPS_SHOWN]:
        terminal.say(f"  {line}")
    if len(lines) == total:
        raise SetupError("None of the sequences is usable.")
