"""`gaitid train`: from a folder of silhouettes to a bundle."""

import signal
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from rich.progress import TaskID

from gaitid.datasets.layouts import Entry
from gaitid.datasets.packing import pack_entries
from gaitid.datasets.partition import FEWEST_TO_TRAIN_ON, Partition, trained_subjects
from gaitid.errors import SetupError
from gaitid.offline.calibrate import describe_threshold
from gaitid.offline.data import Data, present, report_skips, warn_of_known
from gaitid.offline.plans import plan
from gaitid.settings import DeviceChoice
from gaitid.terminal import Terminal
from gaitid_model.calibration import FEWEST_SUBJECTS
from gaitid_model.labels import of_subjects, subjects_of
from gaitid_model.networks.sources import NOT_STATED
from gaitid_model.training.loop import Report
from gaitid_model.training.processes import Processes
from gaitid_model.training.run import Run, locate
from gaitid_model.training.trainer import Job, Trainer

T = TypeVar("T")


def train(
    data: Data,
    run: Run,
    *,
    recipe_name: str | None,
    config: Path | None,
    changes: Mapping[str, Any],
    partition_file: Path | None,
    init: str | None,
    terms: str | None,
    device: DeviceChoice,
) -> bool:
    """Whether the run finished; if it was interrupted, it can be resumed."""
    recipe, source, init_id = plan(run, recipe_name, init, config, changes)
    processes = Processes.from_environment(device)
    with ExitStack() as stack:
        terminal = stack.enter_context(Terminal(quiet=not processes.leads))
        entries = data.find(terminal)
        earlier = trained_subjects(locate(init)) if init else set()
        partition = _partition(entries, partition_file, earlier, terminal)
        _check_split(partition.train, partition.validation, wanted=not partition_file)
        if processes.leads:
            stack.enter_context(run.claimed())
        cache = stack.enter_context(data.open_cache(entries))
        entries = of_subjects(entries, {*partition.train, *partition.validation})
        sequences, skipped = pack_entries(entries, cache, data.fps, terminal)
        if processes.leads:
            report_skips(skipped, len(entries), run.folder / "skipped.txt", terminal)
        training, held_out = (of_subjects(sequences.values(), names) for names in partition[:2])
        trained, unseen = subjects_of(training), subjects_of(held_out)
        _check_split(trained, unseen, wanted=bool(partition.validation))
        terms = terms or (source.terms if source else NOT_STATED)
        job = Job(run, recipe, training, held_out, data.name, terms, source, init_id)
        terminal.say(
            f"Training on {len(training):,} sequences of {len(trained):,} subjects, on "
            f"{processes.count} × {processes.device.type}; {len(unseen):,} subjects "
            "are held out for validation and the threshold."
        )
        with terminal.bar("Training") as bar, processes.joined():
            trainer = Trainer(job, processes, _Display(terminal, bar))
            if processes.leads:
                run.recipe.write_text(recipe.to_toml(), "utf-8")
                run.partition.write_text(partition.to_json(), "utf-8")
            with _noting_signals() as signalled:
                finished = trainer.train(signalled.is_set)
        if not finished:
            terminal.say(f"Stopped, and saved {run.checkpoint}. The same command resumes the run.")
        if not (finished and processes.leads):
            return finished
        bundle = trainer.bundle()
        bundle.save(run.bundle)
        if bundle.manifest.calibration:
            terminal.say(describe_threshold(bundle))
    advice = f"Serve it with: gaitid serve --model {run.bundle}"
    advice = (
        advice if held_out else "Nobody was held out, so run `gaitid calibrate` before serving it."
    )
    print(f"Wrote {bundle.manifest.model_id} to {run.bundle}. {advice}")
    return True


def _partition(
    entries: list[Entry], path: Path | None, earlier: set[str], terminal: Terminal
) -> Partition:
    """`earlier` are the subjects on whom the model was trained before."""
    if path is None:
        partition = Partition.automatic([entry.label for entry in entries], earlier)
        if len(partition.test) < FEWEST_SUBJECTS and earlier & set(partition.train):
            raise SetupError(
                f"The model of --init was trained on subjects of nearly all these names, and the "
                f"threshold needs {FEWEST_SUBJECTS} new ones. If they are new, give a --partition."
            )
    else:
        train, validation, test = (present(x, entries, terminal) for x in Partition.read(path)[:3])
        partition = Partition(train, validation, test) if validation else Partition.of(train, test)
        warn_of_known(partition.validation, earlier, terminal)
    return partition._replace(earlier=sorted(earlier - set(partition.train)))


def _check_split(train: Sequence[str], held_out: Sequence[str], *, wanted: bool = False) -> None:
    if len(train) < FEWEST_TO_TRAIN_ON or (
        (held_out or wanted) and len(held_out) < FEWEST_SUBJECTS
    ):
        raise SetupError(
            f"There are {len(train)} subjects to train on and {len(held_out)} held out. A run "
            f"needs {FEWEST_TO_TRAIN_ON}, and {FEWEST_SUBJECTS} more for the threshold, each with "
            "a folder of usable walks."
        )


@contextmanager
def _noting_signals() -> Iterator[threading.Event]:
    """Ctrl+C or SIGTERM waits for the next report and its checkpoint; a second Ctrl+C does not."""
    signalled = threading.Event()

    def note(*_: object) -> None:
        signalled.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, note) for number in numbers]
    try:
        yield signalled
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


@dataclass
class _Display:
    terminal: Terminal
    bar: TaskID

    def say(self, text: str) -> None:
        self.terminal.say(text)

    def report(self, report: Report, progress: float) -> None:
        triplet, classes, _ = report.measures
        note = f"step {report.position.step}, triplet {triplet:.3f}, classes {classes:.3f}"
        self.terminal.show(self.bar, progress, note)

    def track(self, items: Iterable[T], title: str, total: int) -> Iterable[T]:
        return self.terminal.track(items, title, total)
