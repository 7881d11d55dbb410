"""One run, from its start or its last checkpoint to a calibrated bundle."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Protocol, TypeVar

import numpy as np

from gaitid_model import calibration, precision
from gaitid_model.bundle import INT8, TOLERANCE, WEIGHTS, Bundle
from gaitid_model.calibration import Sample, samples_of
from gaitid_model.errors import ExportError, TrainingError
from gaitid_model.evaluation.metrics import leave_one_walk_out
from gaitid_model.export import export
from gaitid_model.labels import subjects_of
from gaitid_model.networks.embedder import Embedder
from gaitid_model.networks.gaitasms import GaitASMS
from gaitid_model.networks.sources import Source
from gaitid_model.networks.weights import load_network, model_id, save_network
from gaitid_model.sequences import Packed, fingerprint_of, some_of
from gaitid_model.training import joining, loop
from gaitid_model.training.checkpoint import read_checkpoint, write_checkpoint
from gaitid_model.training.learner import Learner
from gaitid_model.training.loop import Position, Report
from gaitid_model.training.processes import Processes
from gaitid_model.training.recipe import Recipe
from gaitid_model.training.run import Run

T = TypeVar("T")

VALIDATION_SEQUENCES = {"cuda": 3000, "cpu": 300}
DATA = "the training data"
# A join magnifies the rounding of barely trained weights, and a GPU adds its own to what export
# measures. So a joined graph may use only this share of the error at which no service starts.
JOIN_ERROR_SHARE = 0.5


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
    init_id: str | None = None
    """Of the model that `init` was made from, if that is another."""

    def identity(self) -> dict[str, Any]:
        """All that must be the same for a run to continue its loss curve."""
        fields = self.recipe.values()
        return {key: value for key, value in fields.items() if not key.startswith("running.")} | {
            DATA: fingerprint_of(self.training),
            "--init": (self.init_id or model_id(self.init.weights)) if self.init else None,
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
            self._validate(self._weights())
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
                self._validate(self._weights())
            if time.monotonic() - saved_at >= recipe.running.checkpoint_seconds:
                self._save()
                saved_at = time.monotonic()
        self._save()
        self._learner.leave()
        return self._position.progress(recipe) >= 1

    def bundle(self) -> Bundle:
        job = self._job
        bundle = plain = self._export(self._weights(), self._origin())
        samples, score = self._validate(bundle.files[WEIGHTS])
        if joined := self._joined(bundle):
            joined_samples, joined_score = self._validate(joined.files[WEIGHTS], joined=True)
            if joined_score >= score:
                bundle, samples = joined, joined_samples
            else:
                self._observer.say("The join does not help, so the bundle has none.")
        if not samples:
            return bundle
        unseen = some_of(self._held_out, precision.WALKS)
        bundle = precision.fitted(bundle, (sequence.frames() for sequence in unseen))
        lost_int8 = INT8 in plain.files and INT8 not in bundle.files
        if lost_int8 and bundle.manifest.model_id != plain.manifest.model_id:
            self._observer.say(
                "With its join, the model is too rough in 8 bits. If a CPU's speed matters more "
                "than accuracy, export the run's checkpoint.pt, which has no join."
            )
        others = samples
        if self._processes.device.type == "cuda":
            known = some_of(job.training, self._most)
            others = self._embed(bundle.files[WEIGHTS], known, "Fitting the search")
        return calibration.calibrate(
            bundle,
            for_threshold=samples,
            for_projection=others,
            description=f"{job.data_name}: threshold on the subjects held out from training",
        )

    def _export(self, weights: bytes, origin: str, error_share: float = 1) -> Bundle:
        walks = [sequence.frames() for sequence in some_of(self._job.training, precision.WALKS)]
        bundle, errors = export(weights, origin=origin, terms=self._job.terms, walks=walks)
        if errors["cuda"] > error_share * TOLERANCE["cuda"]:
            raise ExportError(f"Its error of {errors['cuda']:.1e} in fp16 is too near the limit.")
        return bundle

    def _joined(self, bundle: Bundle) -> Bundle | None:
        job, network = self._job, load_network(bundle.files[WEIGHTS])
        if not isinstance(network, GaitASMS) or network.join or not job.recipe.running.join_windows:
            return None
        if not joining.has_enough(job.training):
            self._observer.say(
                f"The bundle gets no join, which needs {joining.FEWEST_SEQUENCES} sequences of "
                f"{joining.FEWEST_SUBJECTS} subjects to train on."
            )
            return None
        most, seed = job.recipe.running.join_windows, job.recipe.seed
        windows, subjects = joining.draw_windows(job.training, most, seed)
        embeddings = joining.embed_windows(bundle, self._processes.device, windows)
        tracked = self._observer.track(embeddings, "Fitting the join", len(subjects))
        origin = self._origin(f" Its join was fitted to {len(subjects):,} windows of those.")
        try:
            network = network.with_join(joining.fit_join(np.stack(list(tracked)), subjects))
            return self._export(save_network(network), origin, JOIN_ERROR_SHARE)
        except (ExportError, RuntimeError) as error:
            # PyTorch's are of the second kind: a fit that does not converge, or a full GPU.
            self._observer.say(f"The bundle gets no join, which failed: {error}")
            return None

    def _record(self, report: Report) -> None:
        if self._processes.leads:
            position, rate = report.position._asdict(), {"learning_rate": report.learning_rate}
            self._job.run.log(position | rate | report.measures._asdict())
        self._observer.report(report, report.position.progress(self._job.recipe))

    def _validate(self, weights: bytes, *, joined: bool = False) -> tuple[list[Sample], float]:
        """The held-out sequences and their mAP, which is 0 if it cannot be measured."""
        if not (samples := self._embed(weights, self._held_out, "Validating")):
            return [], 0
        labels = [sequence.label for sequence in self._held_out]
        if not (scores := leave_one_walk_out(labels, np.stack([s.embedding for s in samples]))):
            return samples, 0
        rank1, mean_ap = scores
        row = self._position._asdict() | {"rank1": rank1, "mean_ap": mean_ap}
        self._job.run.log(row | {"joined": True} if joined else row)
        self._observer.say(
            f"{'With the join' if joined else f'After step {self._position.step}'}, on "
            f"{len(samples)} held-out sequences: rank-1 {rank1:.1f}%, mAP {mean_ap:.1f}%."
        )
        return samples, mean_ap

    def _embed(self, weights: bytes, sequences: Sequence[Packed], title: str) -> list[Sample]:
        embedder = Embedder(load_network(weights), self._processes.device, "windows")
        embeddings = embedder.each(sequence.frames() for sequence in sequences)
        return samples_of(sequences, self._observer.track(embeddings, title, len(sequences)))

    def _weights(self) -> bytes:
        """As the bundle will hold them."""
        return save_network(self._learner.network)

    def _origin(self, more: str = "") -> str:
        job, subjects = self._job, len(subjects_of(self._job.training))
        origin = (
            f"{type(self._learner.network).__name__} trained by gaitid for "
            f"{self._position.step:,} steps on "
            f"{len(job.training):,} sequences of {subjects:,} subjects of {job.data_name}.{more}"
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
        # Another release may lack some fields, and ran as with their defaults.
        defaults = {key: x for key, x in Recipe().values().items() if key in self._identity}
        differences = {
            key: f"{key} was {value}, and is now {self._identity.get(key)}"
            for key, value in (defaults | saved["identity"]).items()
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
