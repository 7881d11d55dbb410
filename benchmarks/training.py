"""Time a whole training step of 1,536 frames, in each form. DATA: see `accuracy`."""

import time
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer

from gaitid.datasets.layouts import find_sequences
from gaitid_model.networks import kinds
from gaitid_model.sequences import Packed
from gaitid_model.training.learner import Learner
from gaitid_model.training.processes import Processes
from gaitid_model.training.recipes import named

WHOLE_CLIPS = {"batch": {"subjects": 8, "clips": 4, "frames": 48, "bands": 1}}
QUARTERS = {"batch": {"subjects": 4, "clips": 2, "frames": 48, "bands": 4}}
EAGER = WHOLE_CLIPS | {"running.compile": False}
# The recipe, the changes to it, and whether the edge mask is computed as in the paper.
FORMS: dict[str, tuple[str, dict[str, Any], bool]] = {
    "quarters": ("gaitasms-base", QUARTERS, False),
    "whole": ("gaitasms-base", WHOLE_CLIPS, False),
    "paper-bf16": ("paper-casia-b", EAGER, True),
    "paper-fp32": ("paper-casia-b", EAGER | {"running.bf16": False}, True),
}


def build(form: str, width: int, sequences: list[Packed]) -> Learner:
    name, changes, literal = FORMS[form]
    recipe = named(name).changed(changes, {"network.width": width})
    network = kinds.build(recipe.network, literal_edges=literal)
    return Learner(recipe, sequences, Processes.from_environment("auto"), network)


def milliseconds_a_step(learner: Learner, steps: int) -> float:
    """The median of three rounds, after one that compiles and tunes."""
    rounds = []
    for first in range(0, 4 * steps, steps):
        start = time.perf_counter()
        measures = [learner.step(number, 1e-4) for number in range(first, first + steps)]
        if not torch.stack(measures).isfinite().all():
            raise RuntimeError("The loss is not finite.")
        rounds.append(1000 * (time.perf_counter() - start) / steps)
    return float(np.median(rounds[1:]))


def main(
    data: Path,
    form: Annotated[list[str] | None, typer.Option()] = None,
    steps: int = 25,
    width: int = 32,
) -> None:
    entries = find_sequences(data / "casia-b", "001..074")
    sequences = [
        Packed.of(e.label, e.read().frames)
        for e in entries
        if e.label == (e.label.subject, "nm-01", "090")
    ]
    for name in form or FORMS:
        learner = build(name, width, sequences)
        took = milliseconds_a_step(learner, steps)
        print(f"{name}: {took:.1f} ms, in {learner.objective.passes} pass(es)", flush=True)
        del learner
        torch.cuda.empty_cache()


if __name__ == "__main__":
    typer.run(main)
