"""Enrol a tree of walks, each on its own, while the next few are read and embedded."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from gaitid.errors import Problem, Unavailable, Unusable, stopping
from gaitid.gallery.store import Subject
from gaitid.gallery.texts import Id
from gaitid.ingest.quality import Quality
from gaitid.ingest.trees import Branch
from gaitid.recognition import Enrolled, Prepared, Recognition
from gaitid.service import Service
from gaitid.storage.ledger import Caller, Event

AHEAD = 4
_SUBJECT_ID: TypeAdapter[str] = TypeAdapter(Id)

T = TypeVar("T")


class Success(NamedTuple):
    enrolled: Enrolled
    quality: Quality


class Bulk:
    def __init__(
        self,
        service: Service,
        caller: Caller,
        gallery: str,
        fps: float | None,
        abandoned: Callable[[], Awaitable[bool]],
    ) -> None:
        self._service, self._recognition = service, Recognition(service)
        self._caller, self._gallery, self._fps, self._abandoned = caller, gallery, fps, abandoned

    async def enroll(
        self, branches: Sequence[Branch]
    ) -> AsyncIterator[tuple[Branch, Success | Problem]]:
        """In order, so that each walk is reviewed against those before it."""
        event = Event("bulk_enroll", self._gallery, details={"walks": len(branches)})
        await self._service.queries.run(self._service.ledger.record, self._caller, event)
        tasks = (asyncio.create_task(self._prepare(branch)) for branch in branches)
        ahead = deque(islice(tasks, min(AHEAD, self._service.batch)))
        try:
            for number, branch in enumerate(branches, 1):
                prepared = await ahead.popleft()
                ahead.extend(islice(tasks, 1))
                if isinstance(prepared, Problem):
                    yield branch, prepared
                else:
                    yield branch, await self._store(self._caller.step(number), branch, *prepared)
        finally:
            for task in ahead:
                task.cancel()

    async def _prepare(self, branch: Branch) -> tuple[Prepared, Quality] | Problem:
        try:
            subject_id = _SUBJECT_ID.validate_python(branch.subject)
            walk = await self._patiently(lambda: self._recognition.read(branch.files, self._fps))
            prepared = await self._patiently(
                lambda: self._recognition.prepare(self._gallery, subject_id, walk.frames)
            )
        except ValidationError as error:
            reason = error.errors()[0]["msg"]
            return Unusable(
                "invalid_field", f"The folder's name is no subject id, or is not UTF-8: {reason}."
            )
        except Problem as problem:
            return problem
        return prepared, walk.quality

    async def _store(
        self, caller: Caller, branch: Branch, walk: Prepared, quality: Quality
    ) -> Success | Problem:
        subject = Subject(branch.subject)
        try:
            enrolled = await self._patiently(
                lambda: self._recognition.enroll(caller, self._gallery, subject, walk)
            )
        except Problem as problem:
            return problem
        return Success(enrolled, quality)

    async def _patiently(self, work: Callable[[], Awaitable[T]]) -> T:
        """Other requests go first: it waits where they would be refused."""
        while not (self._service.draining or await self._abandoned()):
            try:
                return await work()
            except Unavailable as problem:
                if problem.code != "overloaded":
                    raise
                await asyncio.sleep(problem.retry_after)
        raise stopping()
