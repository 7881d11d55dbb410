"""Whose each walk in a tree is. Where that is in doubt, a guess would merge or split people."""

import unicodedata
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from gaitid.datasets.folders import length_of
from gaitid.datasets.layouts import scan, select
from gaitid.errors import SetupError
from gaitid.ingest.folders import group_among, named_like_walks, sort_files
from gaitid.ingest.names import is_side_file
from gaitid_model.labels import of_subjects, subjects_of

LEVELS = 3


class TreeWalk(NamedTuple):
    subject_id: str
    path: Path


def find_walks(root: Path, only: str | None) -> tuple[list[TreeWalk], list[Path]]:
    """The walks, and the files that are in none. Naming the subjects settles any doubt."""
    if not root.is_dir():
        raise SetupError(
            f"{root} is a file. For one walk, say whose it is with --subject. Unpack a tree first."
        )
    if only is None:
        _check_top(root)
    entries, strays = scan(root)
    subjects = subjects_of(entries)
    if only is not None:
        entries = of_subjects(entries, select(subjects, only))
    else:
        _check_level(root, subjects, [path for _, path in entries])
    # As in a bulk enrolment, since macOS splits a letter from its accent.
    composed = partial(unicodedata.normalize, "NFC")
    return [TreeWalk(composed(label.subject), location) for label, location in entries], strays


def _check_level(root: Path, subjects: list[str], walks: list[Path]) -> None:
    if len(subjects) == 1:
        raise SetupError(
            f"Every walk lies in {root / subjects[0]}, which could be one subject or hold many. "
            f"If it holds a folder for each, name it in place of {root}. "
            f"If it is one subject, add --only {subjects[0]!r}."
        )
    everyone = f"{subjects[0]}..{subjects[-1]}"
    too_high = (
        f"so {root} may hold groups of subjects. Name the folder that holds a folder for each. "
        f"If this is it, add --only {everyone!r}."
    )
    if deep := next((path for path in walks if _depth(root, path) > LEVELS), None):
        raise SetupError(f"{deep} lies deeper than subject/walk/view, {too_high}")
    if group := group_among(subjects):
        raise SetupError(f"{group!r} is named like a part of a data set, {too_high}")
    if named_like_walks(subjects):
        raise SetupError(
            f"{subjects[0]!r} and the folders beside it are named like walks. {_if_one(root)} "
            f"If each is a subject, add --only {everyone!r}."
        )


def _if_one(root: Path) -> str:
    name = root.resolve().name
    return f"If {root} is one subject's, name the folder above it and add --only {name!r}."


def _depth(root: Path, walk: Path) -> int:
    """Unpacking an archive into a folder of its own name doubles a level, which counts once."""
    folders = (walk if walk.is_dir() else walk.parent).relative_to(root).parts
    return len(list(groupby(folders)))


def _check_top(root: Path) -> None:
    listed = sorted(path for path in root.iterdir() if not is_side_file(path.name))
    names = [path.name for path in listed if not path.is_dir()]
    folders = [path.name for path in listed if path.is_dir()]
    found = sort_files(names, folders, partial(length_of, root), is_subject=True)
    if found.frames:
        raise SetupError(f"{root} holds the frames of one walk. Say whose it is with --subject.")
    if found.wholes:
        raise SetupError(
            f"{root / found.wholes[0]} is in no subject's folder. {_if_one(root)} "
            "If not, move each walk into a folder that is named after its subject."
        )
