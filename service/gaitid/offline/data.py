"""A data folder as the commands see it: its sequences, its cache, and who is new to a model."""

from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import platformdirs

from gaitid.datasets.cache import Cache
from gaitid.datasets.layouts import Entry, scan, select
from gaitid.datasets.packing import Skipped
from gaitid.datasets.partition import casia_b_test_subjects, trained_subjects
from gaitid.errors import SetupError
from gaitid.terminal import Terminal, printable
from gaitid_model.labels import subjects_of

SKIPS_SHOWN = 3


class Data(NamedTuple):
    folder: Path
    fps: float | None
    cache_folder: Path | None = None

    @property
    def name(self) -> str:
        return printable(self.folder.resolve().name)

    def find(self, terminal: Terminal) -> list[Entry]:
        """Show how a path is read, because a folder too many or too few gives other labels."""
        entries, strays = scan(self.folder)
        label, location = entries[0]
        levels = ", ".join(f"{key} {name!r}" for key, name in label._asdict().items() if name)
        terminal.say(
            f"Found {len(entries):,} sequences of {len(subjects_of(entries)):,} subjects. "
            f"The first, {location}, is {levels}."
        )
        if strays:
            terminal.say(f"Ignoring {len(strays):,} files that are no frames, such as {strays[0]}.")
        return entries

    def open_cache(self, entries: Sequence[Entry]) -> closing[Cache]:
        """`entries` are all that the folder has now; the cache forgets the others."""
        folder = self.cache_folder or platformdirs.user_cache_path("gaitid", False)
        cache = Cache(folder, self.folder)
        cache.forget(cache.rows().keys() - {entry.location for entry in entries})
        return closing(cache)


def present(wanted: Sequence[str], entries: list[Entry], terminal: Terminal) -> list[str]:
    """Those of a partition's list that the data has."""
    have = set(subjects_of(entries))
    missing = [name for name in wanted if name not in have]
    if missing and len(missing) == len(wanted):
        raise SetupError(
            f"The data has nobody of the partition's list that begins with {missing[0]!r}. Its "
            f"subjects are named like {entries[0].label.subject!r}."
        )
    if missing:
        terminal.say(f"The data lacks {len(missing)} of a list's subjects, such as {missing[0]!r}.")
    return [name for name in wanted if name in have]


def known_to(model: Path, entries: list[Entry]) -> set[str]:
    """The subjects that `model` was trained on, as far as its run or the data's protocol tells."""
    subjects = set(subjects_of(entries))
    test = casia_b_test_subjects([entry.label for entry in entries])
    trained = subjects & trained_subjects(model)
    # A run that trained on some of CASIA-B's test subjects has a split of its own.
    return subjects - set(test) if test and trained.isdisjoint(test) else trained


def choose_new(
    known: set[str], entries: list[Entry], selection: str | None, terminal: Terminal
) -> set[str]:
    """The selected subjects, or by default all but those `known_to` the model."""
    subjects = subjects_of(entries)
    if selection:
        chosen = set(select(subjects, selection))
        warn_of_known(chosen, known, terminal)
        return chosen
    if len(known) == len(subjects):
        raise SetupError(
            "The model was trained on subjects of all these names. If these are other people, "
            f"give --subjects {subjects[0]}..{subjects[-1]}."
        )
    terminal.say(
        f"Leaving out the {len(known)} subjects that are for training, such as {min(known)!r}."
        if known
        else "Using all subjects. Any that the model was trained on will flatter it."
    )
    return set(subjects) - known


def warn_of_known(chosen: Collection[str], known: set[str], terminal: Terminal) -> None:
    if both := known.intersection(chosen):
        terminal.say(
            f"Warning: {len(both)} chosen subjects, such as {min(both)!r}, are for training. "
            "A model that has seen them gives scores too good and a threshold too loose."
        )


def report_skips(skipped: Sequence[Skipped], total: int, path: Path, terminal: Terminal) -> None:
    lines = [printable(f"{skip.entry.location}: {skip.reason}") for skip in skipped]
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    if lines:
        terminal.say(f"Skipped {len(lines):,} of {total:,} sequences; {path} lists them.")
    for line in lines[:SKIPS_SHOWN]:
        terminal.say(f"  {line}")
    if len(lines) == total:
        raise SetupError("None of the sequences is usable.")
