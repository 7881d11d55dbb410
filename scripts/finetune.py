"""Fine-tune GaitASMS weights on a folder of labelled walks. This needs the `train` extra."""

import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
import typer

from gaitid.errors import Problem
from gaitid.ingest.dataset import Entry, find_sequences
from gaitid_model.networks.weights import load_network, save_network
from gaitid_model.training.clips import Clips, Labelled
from gaitid_model.training.finetune import finetune
from gaitid_model.training.recipe import Recipe

# CASIA-B has few walks with a bag or a coat, and they are the hard ones, so draw them more often.
WEIGHT_OF_FOLDER = {"bg-01": 1.75, "bg-02": 1.75, "cl-01": 2.5, "cl-02": 2.5}
SAVE_STEPS = 1000


def read(entry: Entry) -> Labelled | None:
    weight = max(WEIGHT_OF_FOLDER.get(part, 1.0) for part in entry.location.parts)
    try:
        return Labelled(entry.subject, entry.read().frames, weight)
    except Problem as problem:
        print(f"Skipped {entry.location}: {problem.detail}")
        return None


def main(
    weights: Path,
    data: Path,
    out: Path,
    subjects: str | None = None,
    steps: int = Recipe.steps,
    learning_rate: float = Recipe.learning_rate,
) -> None:
    """Save the weights to OUT, a new safetensors file, every 1,000 steps and at the end."""
    if out.exists():
        raise typer.BadParameter(f"{out} already exists.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor() as readers:
        results = readers.map(read, find_sequences(data, subjects), chunksize=32)
        sequences = [sequence for sequence in results if sequence]
    clips = Clips(sequences, torch.device("cuda" if torch.cuda.is_available() else "cpu"))
    network, start = load_network(weights.read_bytes()), time.monotonic()
    for report in finetune(network, clips, Recipe(steps=steps, learning_rate=learning_rate)):
        print(
            f"{time.monotonic() - start:5.0f} s, step {report.step}: "
            f"triplet {report.triplet:.4f}, cross-entropy {report.classes:.4f}",
            flush=True,
        )
        if report.step % SAVE_STEPS == 0 or report.step == steps:
            staged = out.with_name(f"{out.name}.partial")
            staged.write_bytes(save_network(network))
            staged.replace(out)


if __name__ == "__main__":
    typer.run(main)
