"""A model that embeds many sequences: by the service's graph where it can, else by PyTorch."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing

from gaitid.settings import DeviceChoice, Settings
from gaitid_model.arrays import Floats, Frames
from gaitid_model.bundle import Bundle
from gaitid_model.training.run import locate
from gaitid_model.windows import Pooling

# Enough to fill the worker's batches, and few enough for its queue on a CPU.
IN_FLIGHT = 12


class Model:
    def __init__(self, settings: Settings, pooling: Pooling) -> None:
        self.path, self.pooling, self._device = locate(settings.model), pooling, settings.device
        self._bundle: Bundle | None = None
        if self.path.is_dir() and pooling == "windows":
            located = settings.model_copy(update={"model": str(self.path.absolute())})
            self._bundle = located.load_bundle()
            self.id = self._bundle.manifest.model_id
            return
        from gaitid_model.networks.sources import read_source
        from gaitid_model.networks.weights import load_network, model_id, save_network

        weights = save_network(load_network(read_source(settings.model).weights))
        self._network, self.id = load_network(weights), model_id(weights)

    @property
    def key(self) -> str:
        """Of its cached embeddings."""
        from gaitid.inference.device import has_gpu

        on_gpu = self._device != "cpu" and has_gpu()
        graph = self._bundle and self._bundle.graph_for("cuda" if on_gpu else "cpu")
        return f"{self.id} {self.pooling}" + " int8" * (graph == "int8")

    def embed(self, sequences: Iterable[Frames]) -> Iterator[Floats]:
        if self._bundle:
            return embed_as_served(self._bundle, self._device, sequences)
        from gaitid_model.networks.devices import choose_device
        from gaitid_model.networks.embedder import Embedder

        return Embedder(self._network, choose_device(self._device), self.pooling).each(sequences)


def embed_as_served(
    bundle: Bundle, device: DeviceChoice, sequences: Iterable[Frames]
) -> Iterator[Floats]:
    from gaitid.inference.worker import Worker

    with closing(Worker(bundle, device)) as worker:
        worker.check_known_answer()
        pending: deque[Future[Floats]] = deque()
        for frames in sequences:
            pending.append(worker.embed(frames))
            if len(pending) == IN_FLIGHT:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
