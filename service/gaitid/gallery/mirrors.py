"""Keep an index of each gallery equal to SQL. Nothing else writes to an index."""

import logging
import random
import threading
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from gaitid.errors import Unavailable
from gaitid.gallery.changes import Head, Position
from gaitid.gallery.conversion import Converter
from gaitid.gallery.encoding import unpack_vectors
from gaitid.gallery.index import Index
from gaitid.gallery.store import Entry, Store

CONVERTED_AT_ONCE = 256
# A search embeds this many of another model's templates itself, as during a rolling upgrade.
CONVERTED_BY_A_SEARCH = 8

log = logging.getLogger(__name__)


class Comparison(NamedTuple):
    templates: int
    indexed: int
    waiting: int
    unusable: int
    differences: int


class Mirror:
    def __init__(self, store: Store, gallery: int, new_index: Callable[[], Index]) -> None:
        self._store, self._gallery, self._new_index = store, gallery, new_index
        self._position: Position | None = None
        self._lock = threading.Lock()
        self.index = new_index()
        self.waiting: set[int] = set()
        """Templates that have no vector of this model yet."""
        self.unusable: set[int] = set()

    def follow(self, head: Head) -> None:
        """Come at least as far as `head`. Applying a change twice does no harm."""
        with self._lock:
            if self._position == head.position:
                return
            if self._position and (changed := self._store.changes(self._gallery, self._position)):
                self._reread(changed[1])
                self._position = changed[0]
                return
            if self._position:
                log.warning("The database was restored, or is far ahead. Building an index again.")
            index, waiting, unusable = self._new_index(), set[int](), set[int]()
            for page in self._store.pages(self._gallery):
                waiting |= _put(index, page)
                unusable |= _unusable(page)
            self._position, self.index = head.position, index
            self.waiting, self.unusable = waiting, unusable

    def convert_some(self, converter: Converter) -> None:
        with self._lock:
            # At random, so that replicas which start together share the work.
            some = random.sample(list(self.waiting), min(len(self.waiting), CONVERTED_AT_ONCE))
        converter.convert_some(some)
        with self._lock:
            self._reread(some)

    def compare(self) -> Comparison:
        """With SQL, row by row, but for the templates that change meanwhile."""
        with self._lock:
            position, waiting = self._position, set(self.waiting)
            held = self.index.fingerprints()
        templates, indexed, different = 0, len(held), set()
        for page in self._store.pages(self._gallery):
            templates += len(page)
            ready = [entry for entry in page if entry.usable and entry.template not in waiting]
            different |= {
                entry.template
                for entry in ready
                if held.pop(entry.template, None) != (entry.subject, hash(entry.vector))
            }
        changed = position and self._store.changes(self._gallery, position)
        different = (different | held.keys()) - (changed[1] if changed else set())
        return Comparison(templates, indexed, len(waiting), len(self.unusable), len(different))

    def _reread(self, templates: Collection[int]) -> None:
        entries = self._store.entries(templates)
        self.index.remove({*templates} - {entry.template for entry in entries if entry.vector})
        lacking = _put(self.index, entries)
        self.waiting = self.waiting.difference(templates) | lacking
        self.unusable = self.unusable.difference(templates) | _unusable(entries)


class Mirrors:
    def __init__(self, store: Store, converter: Converter, new_index: Callable[[], Index]) -> None:
        self._store, self._converter, self._new_index = store, converter, new_index
        self._mirrors: dict[int, Mirror] = {}
        self._lock = threading.Lock()

    @property
    def waiting(self) -> int:
        with self._lock:
            return sum(len(mirror.waiting) for mirror in self._mirrors.values())

    def current(self, head: Head) -> Mirror:
        """With every usable template up to `head`. A search of fewer could miss the person."""
        mirror = self._follow(head)
        while mirror.waiting:
            if len(mirror.waiting) > CONVERTED_BY_A_SEARCH:
                raise Unavailable(
                    "not_ready",
                    f"{len(mirror.waiting):,} templates of this gallery are being embedded with "
                    "this model. Try again.",
                    5,
                )
            mirror.convert_some(self._converter)
        return mirror

    def follow_all(self) -> dict[str, Mirror]:
        """Catch up with every gallery, and forget those that are erased."""
        with self._lock:
            known = set(self._mirrors)
        heads = self._store.heads()
        with self._lock:
            for gallery in known - {head.gallery for head in heads}:
                self._mirrors.pop(gallery, None)
        return {head.name: self._follow(head) for head in heads}

    def convert_some(self) -> None:
        for mirror in self.follow_all().values():
            if mirror.waiting:
                mirror.convert_some(self._converter)

    def _follow(self, head: Head) -> Mirror:
        with self._lock:
            if head.gallery not in self._mirrors:
                self._mirrors[head.gallery] = Mirror(self._store, head.gallery, self._new_index)
            mirror = self._mirrors[head.gallery]
        mirror.follow(head)
        return mirror


def _put(index: Index, entries: Sequence[Entry]) -> set[int]:
    """Returns those that wait for a vector."""
    if ready := [entry for entry in entries if entry.vector]:
        templates, subjects, vectors, _ = zip(*ready, strict=True)
        index.add(templates, subjects, unpack_vectors(vectors))
    return {entry.template for entry in entries if entry.usable and not entry.vector}


def _unusable(entries: Sequence[Entry]) -> set[int]:
    return {entry.template for entry in entries if not entry.usable}
