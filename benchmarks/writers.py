"""Clients that enrol and delete, and then hold the service to every answer that it gave."""

import itertools
import random
import re
import threading
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import httpx

from benchmarks.harness import eventually, short_walk
from gaitid.bench.served import Server
from gaitid.gallery import export_file
from gaitid.gallery.export_file import Line, SubjectLine, TemplateLine

Step = Literal["enrol", "add", "rename", "import", "delete", "search"]
Script = Sequence[Step]
# An enrolment spends nearly all its time in the model. Imports and repeats of a walk need none,
# so they keep a transaction open for a fault to fall into.
ENROLLING: Script = ("enrol", "add", "enrol", "delete")
QUICK: Script = ("import", "rename", "import", "delete")
SEARCHING: Script = ("import", "search", "import", "delete", "search")
WALKS, TOP_K = 3, 100
SUBJECT_ID = re.compile(rb"subject-[0-9a-f]{32}")


class State(NamedTuple):
    """A subject. With neither name nor walks, one who is absent."""

    name: str | None = None
    walks: tuple[int, ...] = ()


class Answer(NamedTuple):
    step: Step
    sent: float
    status: int | None
    cause: str = ""


class Writers:
    """Clients who each change subjects of their own, and remember what they were told."""

    def __init__(self, server: Server, scripts: Sequence[Script], most: int = 10) -> None:
        """Each script has a client, who holds at `most` so many subjects."""
        self._scripts, self._most = list(map(itertools.cycle, scripts)), most
        self._owned: list[dict[str, State]] = [{} for _ in scripts]
        self._doubts: dict[str, tuple[dict[str, State], State, State]] = {}
        self.erased: set[str] = set()
        self.answers: list[Answer] = []
        self.violations: list[str] = []
        self.unanswered: Counter[str] = Counter()
        for walk in range(WALKS):
            server.enroll("stock", short_walk(walk), gallery="stock")
        self._stock = [line for line in _export(server, "stock") if isinstance(line, TemplateLine)]

    @contextmanager
    def writing(self, *servers: Server) -> Iterator[None]:
        """A client's requests go to the servers in turn. It gives up on one that is gone."""
        stop = threading.Event()

        def client(number: int) -> None:
            for server in itertools.cycle(servers):
                if stop.is_set() or not self.step(server, number).status:
                    return

        with ThreadPoolExecutor(len(self._scripts)) as threads:
            clients = threads.map(client, range(len(self._scripts)))
            try:
                yield
            finally:
                stop.set()
            list(clients)

    def step(self, server: Server, client: int) -> Answer:
        own, step = self._owned[client], next(self._scripts[client])
        if step in ("enrol", "import") and len(own) >= self._most:
            step = "delete"
        if step in ("add", "rename", "delete") and not own:
            step = "import"
        sent = time.monotonic()
        try:
            response = (
                self._search(server, own) if step == "search" else self._write(server, own, step)
            )
        except httpx.TransportError as error:
            answer = Answer(step, sent, None, repr(error))
        else:
            answer = Answer(step, sent, response.status_code, _cause(response))
            if response.is_error and (
                answer.status != 503 or "retry-after" not in response.headers
            ):
                self.violations.append(f"{step} was answered {answer.status} {answer.cause}")
            if response.is_error:
                time.sleep(0.05)
        self.answers.append(answer)
        return answer

    def acknowledged(self, since: float = 0) -> Counter[Step]:
        return Counter(a.step for a in self.answers if a.sent >= since and not a.cause)

    def wait_for(self, *steps: Step) -> None:
        """Until one of each, sent from now on, is acknowledged."""
        now = time.monotonic()
        if not eventually(lambda: self.acknowledged(now).keys() >= {*steps}):
            self.violations.append(f"Not all of {steps} succeed: {dict(self.failures(now))}")

    def failures(self, since: float = 0) -> Counter[str]:
        return Counter(a.cause for a in self.answers if a.sent >= since and a.cause)

    def verify(self, server: Server) -> None:
        """While nobody writes: compare the export, the list, a search and the index with memory."""
        stored = self._stored(server)
        for subject, (own, before, after) in self._doubts.items():
            state = stored.get(subject, State())
            if state not in (before, after):
                self.violations.append(f"{subject} is {state}, between {before} and {after}")
            self.unanswered["whole" if state == after else "absent"] += 1
            if state != State():
                own[subject] = state
        self._doubts.clear()
        expected = {subject: state for own in self._owned for subject, state in own.items()}
        self.violations += [
            f"{subject} is {stored.get(subject)}, but {expected.get(subject)} was acknowledged"
            for subject in stored | expected
            if stored.get(subject) != expected.get(subject)
        ]
        if different := _listed(server) ^ expected.keys():
            self.violations.append(f"The list of subjects is wrong about {different}")
        self._search(server, expected).raise_for_status()
        report = server.client.get("/check").raise_for_status().json()
        if not report["ok"] or any(g["indexed"] != g["templates"] for g in report["galleries"]):
            self.violations.append(f"The index differs from SQL: {report['galleries']}")

    def verify_erasure(self, folder: Path) -> None:
        for path in folder.iterdir():
            if left := self.erased & {*map(bytes.decode, SUBJECT_ID.findall(path.read_bytes()))}:
                self.violations.append(f"{path.name} holds the erased {left}")

    def _write(self, server: Server, own: dict[str, State], step: Step) -> httpx.Response:
        new = step in ("enrol", "import")
        subject = f"subject-{uuid.uuid4().hex}" if new else random.choice(list(own))
        # Until a write is acknowledged, its subject is in doubt, and is left alone.
        before, name = own.pop(subject, State()), uuid.uuid4().hex
        if step == "delete":
            after, request = State(), server.client.build_request("DELETE", f"/subjects/{subject}")
        elif step == "import":
            after = State(name, tuple(sorted(random.sample(range(WALKS), 2))))
            file = self._export_of(subject, after)
            request = server.client.build_request("POST", "/galleries/default/import", content=file)
        else:
            walk = random.choice(before.walks if step == "rename" else range(WALKS))
            after = State(name, tuple(sorted({*before.walks, walk})))
            fields = {"subject_id": subject, "name": name}
            request = server.client.build_request(
                "POST", "/enroll", params=fields, content=short_walk(walk)
            )
        self._doubts[subject] = own, before, after
        response = server.client.send(request)
        if response.is_success:
            del self._doubts[subject]
            if step == "delete":
                self.erased.add(subject)
            else:
                own[subject] = after
        return response

    def _search(self, server: Server, present: dict[str, State]) -> httpx.Response:
        erased = set(self.erased)
        response = server.post("/identify", short_walk(0), top_k=TOP_K)
        if response.is_success:
            found = {candidate["subject_id"] for candidate in response.json()["candidates"]}
            if back := found & erased:
                self.violations.append(f"A search returned the erased {back}")
            if len(found) < TOP_K and (missed := present.keys() - found):
                self.violations.append(f"A search of everybody missed {missed}")
        return response

    def _export_of(self, subject: str, state: State) -> bytes:
        now = datetime.now(UTC)
        lines: list[Line] = [
            SubjectLine(subject_id=subject, name=state.name, metadata={}, created_at=now)
        ]
        for walk in state.walks:
            ids = {"subject_id": subject, "template_id": uuid.uuid4()}
            lines.append(self._stock[walk].model_copy(update=ids))
        return b"".join(export_file.write("default", [lines]))

    def _stored(self, server: Server) -> dict[str, State]:
        """A template that lacks its frames or its embedding is no walk."""
        numbers = {line.frames: number for number, line in enumerate(self._stock)}
        names, walks = {}, defaultdict(list)
        for line in _export(server, "default"):
            if isinstance(line, SubjectLine):
                names[line.subject_id] = line.name or ""
            else:
                walks[line.subject_id].append(
                    numbers.get(line.frames, -1) if line.embeddings else -1
                )
        return {s: State(name, tuple(sorted(walks[s]))) for s, name in names.items()}


def _cause(response: httpx.Response) -> str:
    return "{code}: {detail}".format(**response.json()) if response.is_error else ""


def _export(server: Server, gallery: str) -> Iterator[Line]:
    file = server.client.get(f"/galleries/{gallery}/export").raise_for_status().content
    return export_file.read(file.splitlines())


def _listed(server: Server) -> set[str]:
    found, cursor = set[str](), "0"
    while cursor:
        page = server.client.get("/subjects", params={"cursor": cursor}).raise_for_status().json()
        found |= {subject["subject_id"] for subject in page["subjects"]}
        cursor = page["next_cursor"]
    return found
