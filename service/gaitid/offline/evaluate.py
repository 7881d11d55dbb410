"""`gaitid evaluate`: a model's scores on a folder of labelled walks."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from rich.console import Console

from gaitid.datasets.cache import Cache
from gaitid.datasets.packing import pack_entries
from gaitid.datasets.partition import Partition
from gaitid.errors import SetupError
from gaitid.offline.data import (
    Data,
    choose_new,
    known_to,
    present,
    report_skips,
    warn_of_known,
)
from gaitid.offline.models import Model
from gaitid.terminal import Terminal
from gaitid_model.arrays import Floats, Integers
from gaitid_model.evaluation import protocols
from gaitid_model.evaluation.protocols import ProtocolName
from gaitid_model.evaluation.report import Evaluation, to_html
from gaitid_model.evaluation.scoring import score
from gaitid_model.evaluation.tables import tables
from gaitid_model.labels import of_subjects
from gaitid_model.sequences import Packed


def evaluate(
    data: Data,
    model: Model,
    out: Path,
    *,
    protocol_name: ProtocolName | None,
    gallery_walks: Sequence[str] | None,
    partition_file: Path | None,
    selection: str | None,
) -> None:
    if selection and partition_file:
        raise SetupError("Give --subjects or --partition, not both.")
    with ExitStack() as stack:
        terminal = stack.enter_context(Terminal())
        everything = data.find(terminal)
        known = known_to(model.path, everything)
        if partition_file:
            chosen = set(present(Partition.read(partition_file).test, everything, terminal))
            warn_of_known(chosen, known, terminal)
        else:
            chosen = choose_new(known, everything, selection, terminal)
        entries, trained_on = (of_subjects(everything, some) for some in (chosen, known - chosen))
        protocols.choose(protocol_name, [entry.label for entry in entries], gallery_walks)
        out.mkdir(parents=True, exist_ok=True)
        cache = stack.enter_context(data.open_cache(everything))
        sequences, skipped = pack_entries(entries, cache, data.fps, terminal, trained_on)
        report_skips(skipped, len(entries), out / "skipped.txt", terminal)
        copies = {skip.entry for skip in skipped if skip.is_copy}
        entries = [entry for entry in entries if entry not in copies]
        protocol = protocols.choose(protocol_name, [e.label for e in entries], gallery_walks)
        needed = [entries[row].location for row in np.union1d(protocol.gallery, protocol.probes)]
        _embed(model, {at: sequences[at] for at in needed if at in sequences}, cache, terminal)

        def embeddings(rows: Integers) -> Floats:
            return np.stack([cache.embedding(model.key, entries[row].location) for row in rows])

        usable = np.array([entry.location in sequences for entry in entries])
        scores = score(protocol, usable, embeddings)
    evaluation = Evaluation(model=model.id, data=data.name, pooling=model.pooling, scores=scores)
    (out / "scores.json").write_text(evaluation.model_dump_json(indent=2) + "\n", "utf-8")
    (out / "report.html").write_text(to_html(evaluation), "utf-8")
    Console().print(*tables(scores))
    print(f"Wrote {out / 'scores.json'} and {out / 'report.html'}.")


def _embed(model: Model, sequences: dict[Path, Packed], cache: Cache, terminal: Terminal) -> None:
    cached = cache.embedded(model.key)
    missing = [location for location in sequences if location not in cached]
    if len(missing) < len(sequences):
        terminal.say(
            f"{len(sequences) - len(missing):,} of {len(sequences):,} embeddings are cached."
        )
    if not missing:
        return
    embeddings = model.embed(sequences[location].frames() for location in missing)
    tracked = terminal.track(embeddings, "Embedding", len(missing))
    # Saving each at once would wait for the disk for longer than a GPU takes to embed it.
    waiting, due = list[tuple[Path, Floats]](), time.monotonic() + 1
    try:
        for embedding, location in zip(tracked, missing, strict=True):
            waiting.append((location, embedding))
            if time.monotonic() > due:
                cache.add_embeddings(model.key, waiting)
                waiting, due = [], time.monotonic() + 1
    finally:
        cache.add_embeddings(model.key, waiting)
