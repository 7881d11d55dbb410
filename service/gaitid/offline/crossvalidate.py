"""`gaitid crossvalidate`: the DCRM paper's closed-set scores, and its ablation."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console

from gaitid.datasets.layouts import select
from gaitid.datasets.packing import pack_entries
from gaitid.errors import SetupError
from gaitid.offline.data import Data, report_skips
from gaitid.settings import DeviceChoice
from gaitid.terminal import Terminal
from gaitid_model.evaluation.closed_set import FOLDS, ClassScores
from gaitid_model.evaluation.tables import Sheet, as_table
from gaitid_model.labels import of_subjects, subjects_of
from gaitid_model.networks.devices import choose_device
from gaitid_model.sequences import Packed, fingerprint_of
from gaitid_model.training import recipes
from gaitid_model.training.folds import PAPER, VARIANTS, WHOLE, score_fold
from gaitid_model.training.processes import Processes
from gaitid_model.training.recipe import Recipe

HEADINGS = ["Precision", "Recall", "mAP"]


def crossvalidate(
    data: Data,
    out: Path,
    *,
    folds: int,
    ablation: bool,
    selection: str | None,
    changes: Mapping[str, Any],
    device: DeviceChoice,
) -> None:
    variants = _variants(changes, ablation)
    processes = Processes(choose_device(device))
    scores: dict[str, list[ClassScores]] = {name: [] for name in variants}
    with Terminal() as terminal:
        entries = data.find(terminal)
        chosen = select(subjects_of(entries), selection) if selection else subjects_of(entries)
        with data.open_cache(entries) as cache:
            entries = of_subjects(entries, chosen)
            packed, skipped = pack_entries(entries, cache, data.fps, terminal)
            (out / "folds").mkdir(parents=True, exist_ok=True)
            report_skips(skipped, len(entries), out / "skipped.txt", terminal)
            sequences = _with_a_second(list(packed.values()), terminal)
            fingerprint = fingerprint_of(sequences)
            for fold, (name, recipe) in product(range(folds), variants.items()):
                identity = f"{fold} {recipe.to_toml()} {fingerprint}".encode()
                done = out / "folds" / f"{hashlib.sha256(identity).hexdigest()[:16]}.json"
                if not done.exists():
                    with terminal.bar(f"Fold {fold + 1}: {name}") as bar:
                        show = partial(terminal.show, bar)
                        found = score_fold(recipe, sequences, fold, processes, show)
                    done.with_suffix(".partial").write_text(json.dumps(found))
                    done.with_suffix(".partial").replace(done)
                scores[name].append(ClassScores(*json.loads(done.read_bytes())))
    summary = {"subjects": len(subjects_of(sequences)), "sequences": len(sequences)}
    results = {
        name: {"recipe": variants[name].values(), "folds": [fold._asdict() for fold in some]}
        for name, some in scores.items()
    }
    (out / "closed-set.json").write_text(json.dumps(summary | {"variants": results}, indent=2))
    note = f"Means of {folds} of {FOLDS} folds of {len(sequences):,} sequences."
    note += " Other views of a held-out walk are trained on."
    Console().print(*map(as_table, _sheets(scores, note)))
    print(f"Wrote {out / 'closed-set.json'}.")


def _variants(changes: Mapping[str, Any], ablation: bool) -> dict[str, Recipe]:
    recipe = recipes.named("dcrm-closed-set").changed(changes)
    if recipe.loss.neck:
        raise SetupError("With loss.neck, the softmax cannot score a single sequence.")
    if ablation:
        return {name: recipe.changed({"network": fields}) for name, fields in VARIANTS.items()}
    is_whole = recipe == recipe.changed({"network": VARIANTS[WHOLE]})
    return {WHOLE if is_whole else "As set": recipe}


def _with_a_second(sequences: Sequence[Packed], terminal: Terminal) -> list[Packed]:
    """A subject's only sequence cannot be both trained on and held out."""
    counts = Counter(sequence.label.subject for sequence in sequences)
    kept = [sequence for sequence in sequences if counts[sequence.label.subject] > 1]
    if left_out := len(sequences) - len(kept):
        terminal.say(f"Leaving out {left_out:,} subjects that have only one usable sequence.")
    if len(subjects_of(kept)) < 2 or len(kept) < FOLDS:
        raise SetupError(
            f"This needs {FOLDS} sequences or more, of at least 2 subjects with 2 or more each."
        )
    return kept


def _sheets(scores: Mapping[str, list[ClassScores]], note: str) -> list[Sheet]:
    means = {name: np.mean(folds, axis=0) for name, folds in scores.items()}
    rows = [[name, *(f"{value:.1f}" for value in mean)] for name, mean in means.items()]
    leads = [
        [first.replace("Dilated branch", "Dilated"), *map("{:+.1f} ({:+.1f})".format, ours, paper)]
        for (first, second), paper in PAPER.items()
        if first in means
        for ours in [means[first] - means[second]]
    ]
    sheets = [Sheet("Closed set, per cent", ["Network", *HEADINGS], rows, [note])]
    title = "Points ahead of the plain branch (and in the paper)"
    return sheets + [Sheet(title, ["Branch", *HEADINGS], leads, [])] * bool(leads)
