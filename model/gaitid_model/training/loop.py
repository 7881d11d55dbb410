"""Steps until the run's end, with a look at its health every second or so."""

import math
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch._dynamo.exc import TorchDynamoException

from gaitid_model.errors import TrainingError
from gaitid_model.training.learner import Learner
from gaitid_model.training.objective import Measures
from gaitid_model.training.optimisers import learning_rate
from gaitid_model.training.processes import Processes
from gaitid_model.training.recipe import Recipe

# Reading a loss waits for the GPU, so it is done only now and then.
REPORT_STEPS = {"cuda": 25, "cpu": 1}
# Early in a healthy run the mean distance falls to about the margin, which is 0.2.
COLLAPSED_DISTANCE = 0.005


class Position(NamedTuple):
    step: int = 0
    seconds: float = 0.0

    def progress(self, recipe: Recipe) -> float:
        """The share of the run that is done."""
        if recipe.minutes:
            return min(self.seconds / (60 * recipe.minutes), 1)
        return self.step / recipe.steps if recipe.steps else 1


class Report(NamedTuple):
    position: Position
    learning_rate: float
    measures: Measures
    """Their means since the last report."""
    interrupted: bool


def train(
    learner: Learner,
    recipe: Recipe,
    processes: Processes,
    position: Position,
    interrupted: Callable[[], bool] = lambda: False,
) -> Iterator[Report]:
    """Every process gets the same reports. The weights are finite at each of them."""
    began, interval = time.monotonic() - position.seconds, REPORT_STEPS[processes.device.type]
    compiling = processes.device.type == "cuda"
    while position.progress(recipe) < 1:
        measured: list[torch.Tensor] = []
        while position.progress(recipe) < 1 and (not measured or position.step % interval):
            rate = learning_rate(recipe.optimiser, position.step, position.progress(recipe))
            measured.append(_step(learner, position.step, rate))
            position = position._replace(step=position.step + 1)
            if compiling:
                # That takes a minute, which would be all of a short budget.
                began, compiling = time.monotonic() - position.seconds, False
        measures = Measures(*torch.stack(measured).mean(dim=0).tolist())
        _check(measures, learner, position.step)
        seconds, stop = processes.largest([time.monotonic() - began, interrupted()])
        position = position._replace(seconds=seconds)
        yield Report(position, rate, measures, bool(stop))


def _step(learner: Learner, number: int, rate: float) -> torch.Tensor:
    try:
        return learner.step(number, rate)
    except torch.OutOfMemoryError as error:
        raise TrainingError(
            "The GPU is out of memory. Repeat the command with "
            f"--set running.passes={2 * learner.objective.passes}."
        ) from error
    except TorchDynamoException as error:
        raise TrainingError(
            f"torch.compile failed: {error}\nIt needs a C compiler. To train without it, more "
            "slowly, add --set running.compile=false."
        ) from error


def _check(measures: Measures, learner: Learner, step: int) -> None:
    if not (all(map(math.isfinite, measures)) and learner.is_finite()):
        fault = "the loss or the weights became NaN or infinite"
    elif measures.distance < COLLAPSED_DISTANCE:
        fault = f"the embeddings collapsed: their mean distance is {measures.distance:.1e}"
    else:
        return
    raise TrainingError(
        f"By step {step}, {fault}. Nothing was exported. Start a new run with a lower "
        "optimiser.learning_rate."
    )
