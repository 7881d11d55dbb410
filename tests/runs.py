"""Training runs small enough for a test."""

import json
from functools import cache

import torch

from gaitid_model.labels import Label
from gaitid_model.sequences import Packed
from gaitid_model.training.processes import Processes
from gaitid_model.training.recipes import named
from gaitid_model.training.run import Run
from gaitid_model.training.trainer import Job, Trainer
from tests import walks

CPU = Processes(torch.device("cpu"))
TINY = {"network.width": 1, "batch": {"subjects": 2, "clips": 2, "frames": 4}}


@cache
def sequences(walkers=range(4)):
    return [
        Packed.of(Label(str(n), str(take)), walks.normalised(n, take, 16))
        for n in walkers
        for take in range(2)
    ]


class Silent:
    def say(self, text):
        pass

    def report(self, report, progress):
        pass

    def track(self, items, title, total):
        return items


def trainer(folder, changes=(), *, name="gaitasms-base", held_out=(), init=None):
    recipe = named(name).changed(TINY, {"steps": 6}, dict(changes))
    run = Run(folder)
    with run.claimed():
        job = Job(run, recipe, sequences(), held_out, "walkers", "Any use.", init)
        return Trainer(job, CPU, Silent())


def log(folder):
    return [json.loads(line) for line in Run(folder).metrics.read_text().splitlines()]


def curve(folder):
    return [
        [row["step"], row["triplet"], row["classes"]] for row in log(folder) if "triplet" in row
    ]
