"""A data set, such as OpenGait's pickles, as a tree of packed bits with the same labels."""

from pathlib import Path
from typing import NamedTuple

from gaitid.datasets.layouts import find_sequences
from gaitid.datasets.packing import read_in_parallel
from gaitid.errors import SetupError
from gaitid.ingest.folders import title_of
from gaitid.ingest.formats import bits
from gaitid.new_files import write_new
from gaitid.terminal import Terminal
from gaitid_model.sequences import Packed


class Conversion(NamedTuple):
    written: int
    kept: int
    """Files that were there already."""
    failed: dict[str, str]
    """The reason, by the walk's path."""


def convert_tree(root: Path, out: Path, fps: float | None, terminal: Terminal) -> Conversion:
    if out.resolve().is_relative_to(root.resolve()):
        raise SetupError(f"{out} lies in {root}, where its files would count as further walks.")
    labels = {location: label for label, location in find_sequences(root)}
    sources, failed = dict[Path, Path](), dict[str, str]()
    for source in labels:
        folder = source if source.is_dir() else source.parent
        title = source.name if source.is_dir() else title_of(source.name)
        target = out / folder.relative_to(root) / f"{title}.gait"
        if (first := sources.setdefault(target, source)) != source:
            failed[str(source)] = f"{first} becomes {target} too. Rename one of them."
    targets = {source: target for target, source in sources.items() if not target.exists()}
    written = 0
    for share in read_in_parallel(list(targets), fps, terminal):
        for source, row, data in share:
            if row.refusal:
                failed[str(source)] = row.refusal
                continue
            frames = Packed(labels[source], row.length, data.__bytes__).frames()
            targets[source].parent.mkdir(parents=True, exist_ok=True)
            write_new(targets[source], [bits.write(frames)])
            written += 1
    return Conversion(written, len(sources) - len(targets), failed)
