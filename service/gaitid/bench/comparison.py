"""Time each stage, and a whole request, for the service and for the baseline in turn."""

import os
import platform
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
import torch

from gaitid.bench import baseline
from gaitid.bench.inputs import RawWalk, as_zip
from gaitid.bench.population import TEMPLATES_A_SUBJECT, Population, fill
from gaitid.bench.report import Report, Row, Work
from gaitid.bench.served import Server, running
from gaitid.bench.timing import Timing, rate, timed, timed_in_turns
from gaitid.errors import SetupError
from gaitid.gallery.search import Probe
from gaitid.gallery.texts import DEFAULT_GALLERY
from gaitid.ingest.formats import bits
from gaitid.pools import usable_cores
from gaitid.service import Service
from gaitid.settings import Settings
from gaitid_model.arrays import Floats
from gaitid_model.bundle import WEIGHTS
from gaitid_model.networks.devices import choose_device

PROBES, BASELINE_PROBES = 200, 6
INGEST_ROUNDS = 5
# Beside the embedding: the frames, the projection and the rows.
TEMPLATE_BYTES = 8000


class Plan(NamedTuple):
    walks: list[RawWalk]
    """The first is for warming up."""
    templates: int
    """For the search. A whole request is timed with a tenth of them."""
    load_seconds: float


def compare(settings: Settings, plan: Plan, say: Callable[[str], None]) -> Report:
    """In a new, temporary gallery. Of `settings`, only the model and how it runs are used."""
    if settings.load_bundle().manifest.takes_gei:
        raise SetupError("The baseline is GaitASMS's. Give such a model, or leave out --model.")
    chosen = settings.model_dump(include={"model", "device", "cpu_precision", "decoders"})
    chosen = {name: value for name, value in chosen.items() if value is not None}
    with tempfile.TemporaryDirectory(prefix="gaitid-bench-") as scratch:
        folder = Path(scratch)
        own = Settings(data_dir=folder, database_url=None, api_key=None, **chosen)
        with closing(Service(own)) as service:
            needed = plan.templates * (2 * np.prod(service.store.shape) + TEMPLATE_BYTES)
            if needed > shutil.disk_usage(folder).free:
                raise SetupError(
                    f"The gallery needs {needed / 1e9:.1f} GB in {folder.parent}. Set TMPDIR to "
                    "another folder, or give fewer --templates."
                )
            run = _Run(service, plan, say)
            run.ingest()
            run.embed()
            serve = partial(running, folder, data_dir=folder, **chosen)
            run.grow(plan.templates // 10)
            with serve() as server:
                run.end_to_end(server)
            run.grow(plan.templates)
            run.search()
            with serve() as server:
                run.load(server)
    return run.report


class _Run:
    def __init__(self, service: Service, plan: Plan, say: Callable[[str], None]) -> None:
        self._service, self._plan, self._say = service, plan, say
        bundle, device = service.settings.load_bundle(), service.worker.device
        self._device = choose_device(device)
        self._network = baseline.Network(bundle.files[WEIGHTS], self._device)
        self._frames = [walk.read() for walk in plan.walks]
        self._zips = [as_zip(walk.files) for walk in plan.walks]
        self._templates = 0
        self.report = Report(
            setting={
                "model": service.model_id,
                "graph": bundle.graph_for(device),
                "device": torch.cuda.get_device_name() if device == "cuda" else platform.machine(),
                "instructions": torch.backends.cpu.get_cpu_capability(),
                "cores": usable_cores(),
                "walks": len(plan.walks) - 1,
                "median_frames": int(np.median([len(walk) for walk in self._frames[1:]])),
                "gaitid": version("gaitid"),
                "onnxruntime": onnxruntime.__version__,
                "torch": str(torch.__version__),
            }
        )
        say(", ".join(f"{name} {value}" for name, value in self.report.setting.items()))

    def ingest(self) -> None:
        walks = self._plan.walks * INGEST_ROUNDS
        ours, theirs = timed_in_turns(
            [RawWalk.read, lambda w: baseline.preprocess(w.pictures)], walks
        )
        title = "Decode and normalise a walk's PNGs, on one core"
        self._add("ingest", title, ours, theirs)

    def embed(self) -> None:
        found: list[Floats] = []
        self._service.worker.check_known_answer()
        ours = timed(lambda x: found.append(self._service.worker.embed(x).result()), self._frames)
        eager, parts = self._network.eager(), list[Floats]()
        theirs = timed(lambda x: parts.append(eager(x).numpy()), self._frames)
        people = self._plan.templates // TEMPLATES_A_SUBJECT + PROBES
        self._population, self._their_population = (
            Population.like(np.stack(some), people) for some in (found, parts)
        )
        forms = dict[str, baseline.Embed]()
        if self._device.type == "cuda":
            forms["compiled, fp16"] = self._network.compiled()
            forms["plain ONNX export"] = self._network.exported()
            # cuDNN plans its convolutions for each new length.
            for form, frames in product(forms.values(), self._frames):
                form(frames)
        others = {name: timed(form, self._frames) for name, form in forms.items()}
        self._add("embed", "Embed a walk", ours, theirs, others)

    def grow(self, templates: int) -> None:
        people = range(*(count // TEMPLATES_A_SUBJECT for count in (self._templates, templates)))
        fill(self._service, self._population, self._frames[0], people)
        self._templates = people.stop * TEMPLATES_A_SUBJECT
        if hasattr(os, "sync"):
            os.sync()

    def end_to_end(self, server: Server) -> None:
        """Ours includes HTTP, the key and the audit entry. The baseline is called in place."""
        ours = timed(server.identify, self._zips)
        gallery, embed = self._in_memory(self._their_population), self._network.eager()

        def identify(upload: bytes) -> None:
            gallery.search(embed(baseline.preprocess(baseline.unzip(upload))))

        title = f"From a zip of PNGs to the answer, {self._templates:,} templates"
        self._add("end_to_end", title, ours, timed(identify, self._zips))

    def search(self) -> None:
        """Each probe is new, so its candidates come from the database and not from the cache."""
        people = self._templates // TEMPLATES_A_SUBJECT
        probes = self._population.probes(people, PROBES)
        identify = partial(self._service.searcher.identify, DEFAULT_GALLERY, top_k=5)
        # In a thread of its own: FAISS keeps its caller to one core, and with it PyTorch.
        with ThreadPoolExecutor(1) as thread:
            asked = [Probe(self._frames[0], probe) for probe in probes]
            ours = thread.submit(timed, identify, asked).result()
        few = list(torch.from_numpy(probes[:BASELINE_PROBES]))
        like_ours = timed(self._in_memory(self._population).search_tuned, few)
        few = list(torch.from_numpy(self._their_population.probes(people, BASELINE_PROBES)))
        gallery = self._in_memory(self._their_population)
        theirs, tuned = timed(gallery.search, few), timed(gallery.search_tuned, few)
        others = {"lengths stored": tuned, "the same, on gaitid's embeddings": like_ours}
        self._add("search", f"Search {self._templates:,} templates", ours, theirs, others)

    def load(self, server: Server) -> None:
        clients, seconds = min(2 * usable_cores(), 32), self._plan.load_seconds
        uploads = {"packed bits": list(map(bits.write, self._frames)), "zips of PNGs": self._zips}
        for form, bodies in uploads.items():
            alone = self.report.one_client[form] = timed(server.identify, bodies)
            served = rate(server.client, "/identify", bodies, clients, seconds)
            self.report.requests_a_second[form] = served
            self._say(
                f"/identify, {form}, {self._templates:,} templates: {served:,.1f} a second for "
                f"{clients} clients; for one, {alone}"
            )

    def _in_memory(self, population: Population) -> baseline.Gallery:
        blocks = population.blocks(range(self._templates // TEMPLATES_A_SUBJECT))
        return baseline.Gallery((embeddings for _, embeddings in blocks), self._device)

    def _add(
        self,
        work: Work,
        title: str,
        ours: Timing,
        theirs: Timing,
        others: dict[str, Timing] | None = None,
    ) -> None:
        row = self.report.rows[work] = Row(
            title=title, ours=ours, baseline=theirs, others=others or {}
        )
        self._say(str(row))
