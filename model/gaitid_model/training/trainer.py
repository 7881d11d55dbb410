"""One run, from its start or its last checkpoint to a calibrated bundle."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Protocol, TypeVar

import numpy as np

from gaitid_model import calibration, precision
from gaitid_model.bundle import Bundle
from gaitid_model.calibration import Sample, samples_of
from gaitid_model.errors import TrainingError
from gaitid_model.evaluation.metrics import leave_one_walk_out
from gaitid_model.export import export
from gaitid_model.labels import subjects_of
from gaitid_model.networks.embedder import Embedder
from gaitid_model.networks.sources import Source
from gaitid_model.networks.weights import load_network, model_id, save_network
from gaitid_model.sequences import Packed, fingerprint_of, some_of
from gaitid_model.training import loop
from gaitid_model.training.checkpoint import read_checkpoint, write_checkpoint
from gaitid_model.training.learner import Learner
from gaitid_model.training.loop import Position, Report
from gaitid_model.training.processes import Processes
from gaitid_model.training.recipe import Recipe
from gaitid_model.training.run import Run

T = TypeVar("T")

VALIDATION_SEQUENCES = {"cuda": 3000, "cpu": 300}
DATA = "the training data"


class Observer(Protocol):
    """Shows a run to the user."""

    def say(self, text: str) -> None: ...

    def report(self, report: Report, progress: float) -> None: ...

    def track(self, items: Iterable[T], title: str, total: int) -> Iterable[T]: ...


@dataclass(frozen=True)
class Job:
    run: Run
    recipe: Recipe
    training: Sequence[Packed]
    held_out: Sequence[Packed]
    """With none, the bundle is left uncalibrated."""
    data_name: str
    terms: str
    init: Source | None = None

    def identity(self) -> dict[str, Any]:
        """All that must be the same for a run to continue its loss curve."""
        fields = self.recipe.values()
        return {key: value for key, value in fields.items() if not key.startswith("running.")} | {
            DATA: fingerprint_of(self.training),
            "--init": model_id(self.init.weights) if self.init else None,
            "--terms": self.terms,
        }


class Trainer:
    def __init__(self, job: Job, processes: Processes, observer: Observer) -> None:
        self._job, self._processes, self._observer = job, processes, observer
        self._identity = job.identity()
        if processes.largest([processes.from_leader(self._identity) != self._identity])[0]:
            raise TrainingError("The hosts differ in their training data, recipe or --init.")
        saved = processes.from_leader(self._saved() if processes.leads else None)
        start = load_network(job.init.weights) if job.init else None
        recipe = job.recipe
        if saved and not recipe.running.passes and saved["processes"] == processes.count:
            # Free memory may have changed, and other groups would give another curve.
            recipe = recipe.changed({"running.passes": saved["passes"]})
        self._learner = Learner(recipe, job.training, processes, start)
        self._position = Position()
        if saved:
            self._learner.restore(saved)
            self._position = Position(saved["step"], saved["seconds"])
            observer.say(f"Resuming after step {self._position.step}.")
        if processes.leads:
            job.run.cut_log(saved["log_size"] if saved else 0)
        most = job.recipe.running.validation_sequences
        self._most = most or VALIDATION_SEQUENCES[processes.device.type]
        self._held_out = some_of(job.held_out, self._most)

    def train(self, interrupted: Callable[[], bool] = lambda: False) -> bool:
        """Whether the run reached its end. Either way there is a checkpoint of where it stands."""
        recipe, leads = self._job.recipe, self._processes.leads
        if leads and self._job.init and not self._position.step and recipe.steps:
            self._validate()
        saved_at, every = time.monotonic(), recipe.running.validation_steps
        for report in loop.train(
            self._learner, recipe, self._processes, self._position, interrupted
        ):
            before, self._position = self._position, report.position
            progress = self._position.progress(recipe)
            self._record(report)
            if report.interrupted:
                break
            if leads and progress < 1 and before.step // every < self._position.step // every:
                self._validate()
            if time.monotonic() - saved_at >= recipe.running.checkpoint_seconds:
                self._save()
                saved_at = time.monotonic()
        self._save()
        self._learner.leave()
        return self._position.progress(recipe) >= 1

    def bundle(self) -> Bundle:
        job = self._job
        walks = [sequence.frames() for sequence in some_of(job.training, precision.WALKS)]
        bundle, _ = export(self._weights(), origin=self._origin(), terms=job.terms, walks=walks)
        if not (samples := self._validate()):
            return bundle
        unseen = some_of(self._held_out, precision.WALKS)
        bundle = precision.fitted(bundle, (sequence.frames() for sequence in unseen))
        others = samples
        if self._processes.device.type == "cuda":
            others = self._embed(some_of(job.training, self._most), "Fitting the search")
        return calibration.calibrate(
            bundle,
            for_threshold=samples,
            for_projection=others,
            description=f"{job.data_name}: threshold on the subjects held out from training",
        )

    def _record(self, report: Report) -> None:
        if self._processes.leads:
            position, rate = report.position._asdict(), {"learning_rate": report.learning_rate}
            self._job.run.log(position | rate | report.measures._asdict())
        self._observer.report(report, report.position.progress(self._job.recipe))

    def _validate(self) -> list[Sample]:
        if not (samples := self._embed(self._held_out, "Validating")):
            return []
        labels = [sequence.label for sequence in self._held_out]
        if scores := leave_one_walk_out(labels, np.stack([s.embedding for s in samples])):
            rank1, mean_ap = scores
            self._job.run.log(self._position._asdict() | {"rank1": rank1, "mean_ap": mean_ap})
            self._observer.say(
                f"After step {self._position.step}, on {len(samples)} held-out sequences: "
                f"rank-1 {rank1:.1f}%, mAP {mean_ap:.1f}%."
            )
        return samples

    def _embed(self, sequences: Sequence[Packed], title: str) -> list[Sample]:
        """With the weights as the bundle will hold them."""
        embedder = Embedder(load_network(self._weights()), self._processes.device, "windows")
        embeddings = embedder.each(sequence.frames() for sequence in sequences)
        return samples_of(sequences, self._observer.track(embeddings, title, len(sequences)))

    def _weights(self) -> bytes:
        return save_network(self._learner.network)

    def _origin(self) -> str:
        job, subjects = self._job, len(subjects_of(self._job.training))
        origin = (
            f"{type(self._learner.network).__name__} trained by gaitid for "
            f"{self._position.step:,} steps on "
            f"{len(job.training):,} sequences of {subjects:,} subjects of {job.data_name}."
        )
        if job.init:
            origin += f" It began as {self._identity['--init']}: {job.init.origin}"
        return origin

    def _save(self) -> None:
        if not self._processes.leads:
            return
        run = self._job.run
        source = Source(self._weights(), self._origin(), self._job.terms)
        rest = {"identity": self._identity, "log_size": run.metrics.stat().st_size}
        rest |= {"release": version("gaitid")}
        rest |= {"processes": self._processes.count, "passes": self._learner.objective.passes}
        state = self._learner.state() | self._position._asdict()
        write_checkpoint(run.checkpoint, source._asdict() | state | rest)

    def _saved(self) -> dict[str, Any] | None:
        job, run = self._job, self._job.run
        if not run.checkpoint.exists():
            return None
        saved = read_checkpoint(run.checkpoint)
        differences = {
            key: f"{key} was {value}, and is now {self._identity.get(key)}"
            for key, value in saved["identity"].items()
            if value != self._identity.get(key)
        }
        classes = saved["objective"]["classifier"].shape[-1]
        upgraded = saved.get("release") != version("gaitid")
        if list(differences) == [DATA] and upgraded and classes == len(subjects_of(job.training)):
            self._observer.say(
                "Another release began this run, and read other frames. If the folder of walks is "
                "the same, that only shifts the loss curve a little."
            )
        elif differences:
            raise TrainingError(
                f"{run.folder} holds an unfinished run in which {'; '.join(differences.values())}. "
                "Repeat its command to resume it, or name a new folder."
            )
        return saved
