"""Every write commits with its audit entry, and happens once however often it is sent."""

import hashlib
import hmac
import itertools
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Self, TypeVar, cast

from sqlalchemy import Connection, insert, update

from gaitid.errors import Unusable
from gaitid.storage.database import Database, upsert
from gaitid.storage.schema import audit, replays

Action = Literal[
    "enroll",
    "bulk_enroll",
    "identify",
    "verify",
    "compare",
    "list_subjects",
    "read_subject",
    "update_subject",
    "merge_subjects",
    "delete_subject",
    "delete_template",
    "create_gallery",
    "delete_gallery",
    "export",
    "import",
    "prune_model",
    "create_key",
    "revoke_key",
    "read_audit",
]
Details = Mapping[str, Any]
T = TypeVar("T")


class Event(NamedTuple):
    """It outlives the subject, so it holds counts and random ids: no name, and no measurement."""

    action: Action
    gallery: str | None = None
    subject_ref: uuid.UUID | None = None
    details: Details = MappingProxyType({})


@dataclass(frozen=True)
class Caller:
    key_id: str
    request_id: str
    token: str | None = None
    """Stands for the `Idempotency-Key`, which is not stored."""
    fingerprint: str = ""

    def once(self, idempotency_key: str, request: Iterable[bytes]) -> Self:
        """Without `idempotency_key`, guessing cannot tell whom a request named."""
        secret = f"{self.key_id} {idempotency_key}".encode()
        parts = b"".join(hashlib.sha256(part).digest() for part in request)
        token, fingerprint = (hmac.digest(secret, text, "sha256").hex() for text in (b"", parts))
        return replace(self, token=token, fingerprint=fingerprint)

    def step(self, number: int) -> Self:
        """For one of a request's several writes."""
        return replace(self, token=self.token and f"{self.token} {number}") if number else self


class Ledger:
    def __init__(self, database: Database) -> None:
        self.database = database

    def record(self, caller: Caller, event: Event) -> None:
        """Call it before answering: a request that cannot be audited must fail."""
        self.write(caller, lambda _: event)

    def read(self, caller: Caller, work: Callable[[Connection], tuple[T, Event]]) -> T:
        """In one transaction with its entry, so that it cannot wait behind an erasure and then
        answer with what that erased."""
        with self.database.writing() as connection:
            found, event = work(connection)
            _enter(connection, caller, event)
        return found

    def write(
        self, caller: Caller, work: Callable[[Connection], Event], *, erases: bool = False
    ) -> Details:
        """The details of what `work` did, now or when the request was first sent."""
        with self.database.writing(erases=erases) as connection:
            if caller.token and (earlier := _claim(connection, caller)) is not None:
                return earlier
            event = work(connection)
            _enter(connection, caller, event)
            if caller.token:
                details = {"details": dict(event.details)}
                connection.execute(update(replays).where(replays.c.token == caller.token), details)
            return event.details

    def erase_in_steps(self, caller: Caller, work: Callable[[Connection], Event]) -> int:
        """Repeat `work` until its details say `done`, letting other writes in between.

        Returns the sum of their `templates`.
        """
        total, numbers = 0, itertools.count()
        while True:
            details = self.write(caller.step(next(numbers)), work, erases=True)
            total += int(details["templates"])
            if details["done"]:
                return total


def _enter(connection: Connection, caller: Caller, event: Event) -> None:
    who = {"key_id": caller.key_id, "request_id": caller.request_id}
    connection.execute(insert(audit), event._asdict() | who | {"details": dict(event.details)})


def _claim(connection: Connection, caller: Caller) -> Details | None:
    """A request that is in progress elsewhere makes the insert wait for its outcome."""
    claim = upsert(connection, replays).on_conflict_do_update(
        index_elements=["token"], set_={"token": caller.token}
    )
    fingerprint, details = connection.execute(
        claim.returning(replays.c.fingerprint, replays.c.details),
        {"token": caller.token, "fingerprint": caller.fingerprint},
    ).one()
    if fingerprint != caller.fingerprint:
        raise Unusable(
            "idempotency_key_reused",
            "This Idempotency-Key came with another request before. Give each write its own.",
        )
    return cast(Details | None, details)
