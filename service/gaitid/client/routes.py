"""A method for each of the service's routes."""

import json
import os
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from types import EllipsisType
from typing import Any, Self, TypeVar

from gaitid.access.roles import Role
from gaitid.client import answers
from gaitid.client.addresses import path
from gaitid.client.connection import NONE, Connection, Fields
from gaitid.client.errors import Unreachable
from gaitid.client.uploads import Walk, upload
from gaitid.gallery.texts import DEFAULT_GALLERY
from gaitid.new_files import EXPORT_MODE, check_new, write_new

A = TypeVar("A", bound=answers.Answer)
Metadata = Mapping[str, Any]

SUBJECT, GALLERY = "/subjects/{subject_id}", "/galleries/{gallery}"
TEMPLATE = SUBJECT + "/templates/{template_id}"
PAGE = 1000


class Client:
    """A gaitid service. Threads may share one.

    A `gallery` of None is the key's own, or else `default`.
    """

    def __init__(
        self,
        url: str,
        api_key: str | None = None,
        *,
        normalise: bool = False,
        timeout: float | None = 600,
        patience: float = 60,
    ) -> None:
        """With `normalise`, walks are decoded here and sent as packed bits.

        `timeout` bounds the seconds of silence in a request, and `patience` the pauses between its
        attempts, in sum. With a patience of 0, nothing is repeated.
        """
        self._connection, self._normalise = Connection(url, api_key, timeout, patience), normalise
        self._ask, self._fetch = self._connection.ask, self._connection.fetch
        self._items = self._connection.items
        self.url = self._connection.url

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def enroll(
        self,
        subject_id: str,
        walk: Walk,
        *,
        name: str | None = None,
        metadata: Metadata | None = None,
        gallery: str | None = None,
        fps: float | None = None,
    ) -> answers.Enrolment:
        """Add a walk to a subject, who is created if new."""
        text = None if metadata is None else json.dumps(dict(metadata), ensure_ascii=False)
        form = {"subject_id": subject_id, "name": name, "metadata": text, "gallery": gallery}
        return self._post(answers.Enrolment, "/enroll", {"sequence": walk}, fps, form, writes=True)

    def enroll_bulk(
        self,
        archive: str | os.PathLike[str] | bytes,
        *,
        root: str | None = None,
        gallery: str | None = None,
        fps: float | None = None,
    ) -> answers.BulkEnrolment:
        """A zip or tar with a folder for each subject. Read `failed`."""
        data = archive if isinstance(archive, bytes) else Path(archive).read_bytes()
        form, parts = {"root": root, "gallery": gallery, "fps": fps}, [("sequence", ("tree", data))]
        return self._ask(
            answers.BulkEnrolment, "POST", "/enroll/bulk", form=form, parts=parts, writes=True
        )

    def identify(
        self, walk: Walk, *, top_k: int = 5, gallery: str | None = None, fps: float | None = None
    ) -> answers.Identification:
        """Read `decision` or `subject_id`: there are candidates for a stranger too."""
        form = {"top_k": top_k, "gallery": gallery}
        return self._post(answers.Identification, "/identify", {"sequence": walk}, fps, form)

    def verify(
        self, subject_id: str, walk: Walk, *, gallery: str | None = None, fps: float | None = None
    ) -> answers.Verification:
        form = {"subject_id": subject_id, "gallery": gallery}
        return self._post(answers.Verification, "/verify", {"sequence": walk}, fps, form)

    def compare(self, walk: Walk, other: Walk, *, fps: float | None = None) -> answers.Comparison:
        return self._post(answers.Comparison, "/compare", {"sequence": walk, "other": other}, fps)

    def inspect(self, walk: Walk, *, fps: float | None = None) -> answers.Inspection:
        """What the model would see of a walk."""
        return self._post(answers.Inspection, "/inspect", {"sequence": walk}, fps)

    def subjects(
        self, *, search: str | None = None, gallery: str | None = None, page_size: int = PAGE
    ) -> Iterator[answers.SubjectRecord]:
        """Oldest first. `search` is a part of an id or a name, in any case."""
        query = {"search": search, "gallery": gallery, "limit": page_size}
        return self._items(answers.SubjectRecord, "/subjects", "subjects", query)

    def subject(self, subject_id: str, *, gallery: str | None = None) -> answers.SubjectRecord:
        route = path(SUBJECT, subject_id=subject_id)
        return self._ask(answers.SubjectRecord, "GET", route, query={"gallery": gallery})

    def update_subject(
        self,
        subject_id: str,
        *,
        name: str | EllipsisType | None = ...,
        metadata: Metadata | None = None,
        gallery: str | None = None,
    ) -> answers.SubjectRecord:
        """Replace what is given. A name of None removes it."""
        change: dict[str, Any] = {} if name is ... else {"name": name}
        change |= {} if metadata is None else {"metadata": dict(metadata)}
        route, query = path(SUBJECT, subject_id=subject_id), {"gallery": gallery}
        return self._ask(
            answers.SubjectRecord, "PATCH", route, query=query, document=change, writes=True
        )

    def merge_subjects(
        self, source: str, *, into: str, gallery: str | None = None
    ) -> answers.SubjectRecord:
        """Move the source's templates to the other subject, and erase the source."""
        route, query = path(f"{SUBJECT}/merge", subject_id=into), {"gallery": gallery}
        merge = {"source": source}
        return self._ask(
            answers.SubjectRecord, "POST", route, query=query, document=merge, writes=True
        )

    def delete_subject(self, subject_id: str, *, gallery: str | None = None) -> None:
        self._delete(path(SUBJECT, subject_id=subject_id), gallery)

    def templates(
        self, subject_id: str, *, gallery: str | None = None, page_size: int = PAGE
    ) -> Iterator[answers.TemplateRecord]:
        route = path(f"{SUBJECT}/templates", subject_id=subject_id)
        query = {"gallery": gallery, "limit": page_size}
        return self._items(answers.TemplateRecord, route, "templates", query)

    def template_picture(
        self, subject_id: str, template_id: str, *, gallery: str | None = None
    ) -> bytes:
        """A PNG of the stored frames, as from `inspect`."""
        route = path(f"{TEMPLATE}/picture", subject_id=subject_id, template_id=template_id)
        return self._fetch("GET", route, query={"gallery": gallery})

    def delete_template(
        self, subject_id: str, template_id: str, *, gallery: str | None = None
    ) -> None:
        self._delete(path(TEMPLATE, subject_id=subject_id, template_id=template_id), gallery)

    def galleries(self) -> list[answers.GalleryRecord]:
        return list(self._items(answers.GalleryRecord, "/galleries", "galleries"))

    def gallery(self, name: str) -> answers.GalleryRecord:
        return self._ask(answers.GalleryRecord, "GET", path(GALLERY, gallery=name))

    def create_gallery(self, name: str) -> answers.GalleryRecord:
        new = {"name": name}
        return self._ask(answers.GalleryRecord, "POST", "/galleries", document=new, writes=True)

    def delete_gallery(self, name: str) -> None:
        """Erase it with all its subjects."""
        self._delete(path(GALLERY, gallery=name))

    def export_gallery(
        self,
        file: str | os.PathLike[str],
        *,
        gallery: str = DEFAULT_GALLERY,
        embeddings: bool = True,
    ) -> None:
        """Write a new file, whole or not at all. It holds biometric data, unencrypted."""
        check_new(target := Path(file))
        self._connection.send(
            lambda response: write_new(target, response.iter_bytes(), EXPORT_MODE),
            "GET",
            path(f"{GALLERY}/export", gallery=gallery),
            query={"embeddings": embeddings},
        )

    def import_gallery(self, file: str | os.PathLike[str], *, gallery: str) -> answers.Imported:
        """Add an export to a gallery, which is created if new."""
        route = path(f"{GALLERY}/import", gallery=gallery)
        with Path(file).open("rb") as source:
            return self._ask(answers.Imported, "POST", route, file=source, writes=True)

    def me(self) -> answers.Key:
        """The role and gallery of this client's key."""
        return self._ask(answers.Key, "GET", "/me")

    def api_keys(self) -> list[answers.Key]:
        return list(self._items(answers.Key, "/keys", "keys"))

    def create_key(
        self,
        role: Role,
        *,
        name: str | None = None,
        gallery: str | None = None,
        rate_limit: int | None = None,
    ) -> answers.NewKey:
        """The answer's `key` is the only copy."""
        wanted = {"role": role, "name": name, "gallery": gallery, "rate_limit": rate_limit}
        new = self._ask(answers.NewKey, "POST", "/keys", document=wanted, writes=True)
        if new.key is None:
            self.revoke_key(new.key_id)
            raise Unreachable("The new key was lost on its way here, and is revoked. Try again.")
        return new

    def revoke_key(self, key_id: str) -> None:
        self._delete(path("/keys/{key_id}", key_id=key_id))

    def audit(
        self,
        *,
        gallery: str | None = None,
        key_id: str | None = None,
        request_id: str | None = None,
        action: str | None = None,
        subject_id: str | None = None,
        subject_ref: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        page_size: int = PAGE,
    ) -> Iterator[answers.AuditEntry]:
        """Newest first, of every gallery that the key may see. Times need a time zone."""
        query = {
            **{"gallery": gallery, "key_id": key_id, "request_id": request_id, "action": action},
            **{"subject_id": subject_id, "subject_ref": subject_ref, "limit": page_size},
            **{"since": since and since.isoformat(), "until": until and until.isoformat()},
        }
        return self._items(answers.AuditEntry, "/audit", "entries", query)

    def models(self) -> list[answers.ModelRecord]:
        return list(self._items(answers.ModelRecord, "/models", "models"))

    def prune_model(self, model: str) -> answers.Pruned:
        """Delete the embeddings of a model that is out of use."""
        route = path("/models/{model}", model=model)
        return self._ask(answers.Pruned, "DELETE", route, writes=True)

    def health(self) -> answers.Health:
        return self._ask(answers.Health, "GET", "/healthz", patient=False)

    def readiness(self) -> answers.Readiness:
        """Raises at once if the service is not ready."""
        return self._ask(answers.Readiness, "GET", "/readyz", patient=False)

    def status(self) -> answers.Status:
        """The replica's devices, model and recent latency."""
        return self._ask(answers.Status, "GET", "/status")

    def check(self) -> answers.Report:
        """Compare the replica's indexes with the database."""
        return self._ask(answers.Report, "GET", "/check", patient=False)

    def metrics(self) -> str:
        """In Prometheus's text format."""
        return self._fetch("GET", "/metrics").decode()

    def _post(
        self,
        answer: type[A],
        route: str,
        walks: Mapping[str, Walk],
        fps: float | None,
        form: Fields = NONE,
        *,
        writes: bool = False,
    ) -> A:
        parts, fps, qualities = upload(walks, fps, self._normalise)
        given = self._ask(
            answer, "POST", route, form={**form, "fps": fps}, parts=parts, writes=writes
        )
        measured = dict(zip(("quality", "other_quality"), qualities, strict=False))
        return given.model_copy(update=measured)

    def _delete(self, route: str, gallery: str | None = None) -> None:
        self._fetch("DELETE", route, query={"gallery": gallery}, writes=True)
