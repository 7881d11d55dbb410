"""A running service as the tests of its routes see it, and exports to fill its galleries with."""

import hashlib
import json
import uuid
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
from sqlalchemy import NullPool, create_engine, inspect

from gaitid.bench.served import Server, running
from tests.walks import upload


@dataclass
class Served(Server):
    database_url: str

    def connect(self, key=None, **params):
        """Another client, with this key or else the first one, that sends `params` each time."""
        header = f"Bearer {key}" if key else self.client.headers["authorization"]
        return httpx.Client(
            base_url=self.client.base_url,
            headers={"Authorization": header},
            params=params,
            timeout=300,
            trust_env=False,
            verify=False,  # There is no TLS, and loading the certificates is slow.
        )

    def new_key(self, role, **fields):
        return ok(self.client.post("/keys", json={"role": role, **fields}))

    def load(self, gallery, file, **options):
        return self.client.post(f"/galleries/{gallery}/import", content=file, **options)

    def export(self, gallery, **params):
        response = self.client.get(f"/galleries/{gallery}/export", params=params)
        return response.raise_for_status().content

    def size(self, gallery):
        found = ok(self.client.get(f"/galleries/{gallery}"))
        return found["subjects"], found["templates"]

    def audit(self, **params):
        """Oldest first."""
        return ok(self.client.get("/audit", params=params))["entries"][::-1]

    @contextmanager
    def sql(self):
        with create_engine(self.database_url, poolclass=NullPool).begin() as connection:
            yield connection

    def dump(self, *tables):
        """Every row of these tables, or of all, as text."""
        with self.sql() as connection:
            names = tables or inspect(connection).get_table_names()
            return str([connection.exec_driver_sql(f"SELECT * FROM {n}").all() for n in names])


@contextmanager
def serving(folder, database_url):
    with running(folder, model="small", database_url=database_url) as server:
        yield Served(**vars(server), database_url=database_url)


def walk(walker=1, take=0):
    return upload(walker, take, frames=16)


def send(client, route, sequence, headers=None, **fields):
    return client.post(route, data=fields, files={"sequence": ("walk", sequence)}, headers=headers)


def ok(response):
    assert response.is_success, f"{response.status_code} {response.text}"
    return response.json() if response.content else None


def assert_problem(response, status, code, cause=""):
    assert response.headers.get("content-type") == "application/problem+json", response.text
    problem = response.json()
    assert (response.status_code, problem["code"]) == (status, code), problem
    assert cause in problem["detail"]


def pages(client, route, member, **params):
    found = [ok(client.get(route, params={**client.params, **params}))]
    while cursor := found[-1]["next_cursor"]:
        found.append(ok(client.get(route, params={**client.params, **params, "cursor": cursor})))
    return [page[member] for page in found]


def lines_of(export):
    """Without the header and the end."""
    return list(map(json.loads, export.splitlines()))[1:-1]


def as_export(lines, version=1):
    header = {"format": "gaitid-gallery", "version": version, "gallery": "made"}
    text = "".join(f"{json.dumps(line)}\n" for line in (header, *lines)).encode()
    end = {"type": "end", "sha256": hashlib.sha256(text).hexdigest()}
    return text + f"{json.dumps(end)}\n".encode()


def subject_lines(subject_id, *templates, name=None, metadata=None):
    """A subject who has copies of these lines' templates."""
    subject = {"subject_id": subject_id, "name": name, "metadata": metadata or {}}
    return [
        {"type": "subject", **subject, "created_at": "2020-01-01T00:00:00Z"},
        *(t | {"subject_id": subject_id, "template_id": str(uuid.uuid4())} for t in templates),
    ]
