"""The walks in an upload that has a folder for each subject."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from gaitid.errors import Problem, Unusable
from gaitid.ingest.archives import unpack
from gaitid.ingest.files import File
from gaitid.ingest.folders import group_among, named_like_walks, sort_files
from gaitid.ingest.kinds import ARCHIVES, Kind
from gaitid.ingest.limits import MAX_HELD_BYTES, check_unpacked_size
from gaitid.ingest.names import is_side_file, natural_order, parts_of, shared_parts
from gaitid.ingest.side_files import frames_in

Parts = tuple[str, ...]


class Branch(NamedTuple):
    """One walk."""

    subject: str
    path: str
    files: list[File]


class Tree(NamedTuple):
    branches: list[Branch]
    skipped: list[str]
    """Files that are in no walk."""


def read_tree(files: Sequence[File], root: str | None) -> Tree:
    """`root` is the folder that holds the subjects' folders, or `.` for the top."""
    if len(files) == 1 and len(_parts(files[0].name)) == 1 and files[0].kind in ARCHIVES:
        files = _members(files[0])
    folders = defaultdict[Parts, dict[str, File]](dict)
    for file in files:
        parts = _parts(file.name)
        if parts and not is_side_file(*parts):
            if parts[-1] in folders[parts[:-1]]:
                raise Unusable(
                    "ambiguous_tree",
                    f"Two files are named {file.name!r}. Send a zip, or give each file's path as "
                    "its filename.",
                )
            folders[parts[:-1]][parts[-1]] = file
    below = defaultdict[Parts, set[str]](set)
    for folder in folders:
        for level, name in enumerate(folder):
            below[folder[:level]].add(name)

    @cache
    def walks_in(folder: Parts, depth: int) -> dict[str, list[File]]:
        return dict(_walks(folders[folder], below[folder], depth == 1)) if depth else {}

    top = _top([f for f in folders if walks_in(f, len(f))]) if root is None else _parts(root)
    tree = Tree([], [])
    for folder in sorted(folders, key=natural_order):
        depth = len(folder) - len(top) if folder[: len(top)] == top else 0
        walks = walks_in(folder, depth)
        for name, walk in walks.items():
            path = printable_path(*folder, name).removesuffix("/")
            tree.branches.append(Branch(folder[len(top)], path, walk))
        used = {file for walk in walks.values() for file in walk}
        tree.skipped.extend(
            printable_path(*folder, n) for n, f in folders[folder].items() if f not in used
        )
    if not tree.branches:
        raise Unusable(
            "empty_sequence",
            f"There are no walks in {'/'.join(top) or 'the upload'!r}. It needs a folder for each "
            "subject, and in that each walk as a folder of frames or as one file. A gait energy "
            "image needs a folder of its own.",
        )
    return tree


def _members(archive: File) -> list[File]:
    members = unpack(archive)
    if archive.kind is Kind.ZIP:
        return members
    # A tar is one stream, which walks that are read side by side cannot share.
    check_unpacked_size(archive.name, sum(member.size for member in members), MAX_HELD_BYTES)
    return [File.of(m.name, m.read()) if m.size else m for m in members]


def _top(folders: list[Parts]) -> Parts:
    """`folders` are those that hold walks."""
    # `people/ann/1.png` and `ann/monday/1.png` look alike, and a guess would merge people.
    if shared := shared_parts(folders):
        choices = (repr(printable_path(*shared[:depth])) for depth in range(len(shared), 0, -1))
        raise Unusable(
            "ambiguous_tree",
            f"Every walk lies in {printable_path(*shared)!r}. Say which folder holds a folder for "
            f"each subject: set the field root to {', '.join(choices)} or '.'.",
        )
    names = sorted({folder[0] for folder in folders})
    if odd := group_among(names) or (named_like_walks(names) and names[0]):
        raise Unusable(
            "ambiguous_tree",
            f"{printable_path(odd)!r} is named like a walk or a part of a data set, not a person. "
            "Send a folder for each subject, or set the field root to the folder that holds them; "
            "to '.' if these are they.",
        )
    return ()


def _walks(
    files: dict[str, File], subfolders: set[str], is_subject: bool
) -> Iterator[tuple[str, list[File]]]:
    """Each with its file's name. A walk that is the folder itself has none."""

    def length(name: str) -> int:
        try:
            return frames_in(files[name])
        except Problem:
            return 0

    found = sort_files(sorted(files, key=natural_order), subfolders, length, is_subject=is_subject)
    if found.frames:
        yield "", [files[name] for name in found.frames]
    yield from ((name, [files[name]]) for name in found.wholes)


def _parts(path: str) -> Parts:
    """macOS splits a letter from its accent, which would make another subject id of it."""
    return tuple(part for part in parts_of(unicodedata.normalize("NFC", path)) if part != "..")


def printable_path(*parts: str) -> str:
    """An archive's names may be any bytes."""
    return "/".join(parts).encode(errors="backslashreplace").decode()
