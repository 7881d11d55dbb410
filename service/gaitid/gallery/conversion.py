"""Give this model's embedding and projection to templates that were stored without them."""

from collections.abc import Callable, Collection
from concurrent.futures import Future

from gaitid.gallery.store import Store
from gaitid_model.arrays import Floats, Frames


class Converter:
    def __init__(self, store: Store, embed: Callable[[Frames], Future[Floats]], batch: int) -> None:
        """`batch` walks at a time join the model's queue."""
        self._store, self._embed, self._batch = store, embed, batch

    def convert_some(self, templates: Collection[int]) -> None:
        """All that need only a new projection, and one batch of the others. The work is kept."""
        stored = self._store.embeddings(templates)
        lacking = [row for row in templates if row not in stored][: self._batch]
        self._store.add_embeddings(stored | self._embed_frames(lacking))

    def embeddings(self, templates: Collection[int]) -> dict[int, Floats]:
        """Stored ones. A model that is pruned while it still serves makes them again."""
        found = self._store.embeddings(templates)
        for row in (row for row in templates if row not in found):
            self._store.add_embeddings(made := self._embed_frames([row]))
            found |= made
        return found

    def _embed_frames(self, templates: Collection[int]) -> dict[int, Floats]:
        queued = {row: self._embed(walk) for row, walk in self._store.frames(templates).items()}
        return {row: embedding.result() for row, embedding in queued.items()}
