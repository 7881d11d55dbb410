"""Enrol a tree's walks, several at once and each on its own."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from gaitid.client.answers import Enrolment, ProblemDocument
from gaitid.client.errors import Refused
from gaitid.client.receipts import Receipts, digest_of
from gaitid.client.routes import Client
from gaitid.client.tree_layout import TreeWalk
from gaitid.errors import Unusable

# Any other refusal would meet every walk that follows.
OF_ONE_WALK = (400, 408, 413, 415, 422, 500)
# Walks that wait for each thread, so that a slow one does not leave the others idle.
AHEAD = 8


class Outcome(NamedTuple):
    walk: TreeWalk
    status: Literal["enrolled", "present", "failed"]
    template_id: str | None = None
    enrolment: Enrolment | None = None
    """If the walk was sent."""
    problem: ProblemDocument | None = None


class TreeEnrolment:
    def __init__(
        self, client: Client, receipts: Receipts, gallery: str | None, fps: float | None
    ) -> None:
        self._client, self._receipts, self._gallery, self._fps = client, receipts, gallery, fps
        self._stored = lru_cache(256)(self._templates_of)

    def run(self, walks: Iterable[TreeWalk], jobs: int) -> Generator[Outcome]:
        """In the order of `walks`."""
        threads = ThreadPoolExecutor(jobs, "enroll")
        try:
            started = (threads.submit(self._outcome, walk) for walk in walks)
            pending = deque(islice(started, AHEAD * jobs))
            while pending:
                yield pending.popleft().result()
                pending.extend(islice(started, 1))
        finally:
            # A thread may be waiting out a refusal, which only closing the client ends.
            threads.shutdown(wait=False, cancel_futures=True)

    def _outcome(self, walk: TreeWalk) -> Outcome:
        try:
            return self._enroll(walk)
        except OSError as error:
            refusal = Refused.locally(Unusable("unreadable_file", str(error)))
        except Refused as error:
            if error.status not in OF_ONE_WALK:
                raise
            refusal = error
        return Outcome(walk, "failed", problem=refusal.problem)

    def _enroll(self, walk: TreeWalk) -> Outcome:
        digest = digest_of(walk.path, self._fps)
        sent = self._receipts.templates_of(digest)
        if sent and (kept := sent & self._stored(walk.subject_id)):
            return Outcome(walk, "present", min(kept))
        done = self._client.enroll(walk.subject_id, walk.path, gallery=self._gallery, fps=self._fps)
        self._receipts.add(digest, done.template_id)
        return Outcome(walk, "present" if done.duplicate else "enrolled", done.template_id, done)

    def _templates_of(self, subject_id: str) -> set[str]:
        try:
            templates = self._client.templates(subject_id, gallery=self._gallery)
            return {template.template_id for template in templates}
        except Refused as refusal:
            if refusal.code in ("gallery_not_found", "subject_not_found"):
                return set()
            raise
