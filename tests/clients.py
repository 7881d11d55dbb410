"""Fixtures for the client and the commands, all on the session's one service."""

import io
import json
import os
from typing import NamedTuple

import pytest

from gaitid import Client
from gaitid.cli import main
from gaitid.client import connection
from tests.relay import relaying


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        return list(map(json.loads, self.out.splitlines()))


@pytest.fixture
def url(server):
    return str(server.client.base_url)


@pytest.fixture
def key(server):
    return server.client.headers["authorization"].removeprefix("Bearer ")


@pytest.fixture
def client(url, key):
    with Client(url, api_key=key) as client:
        yield client


@pytest.fixture
def relay(server, monkeypatch):
    """The client's own pauses are short while there is one."""
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0.001)
    with relaying(server) as relay:
        yield relay


@pytest.fixture
def relayed(relay, key):
    with Client(relay.url, key) as client:
        yield client


@pytest.fixture
def gaitid(server, tmp_path, monkeypatch, capsys):
    """Runs the command in this process and a new folder, as on the service's own machine."""
    for name in [name for name in os.environ if name.startswith("GAITID_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GAITID_PORT", str(server.client.base_url.port))
    monkeypatch.setenv("GAITID_DATA_DIR", str(server.log.parent / "data"))
    monkeypatch.setenv("GAITID_MODEL", "small")
    monkeypatch.setenv("GAITID_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)

    def run(*arguments, typed="", terminal=False, **variables):
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ending:
            patch.setattr("sys.stdin", io.StringIO(typed))
            for stream in ("stdin", "stderr"):
                patch.setattr(f"sys.{stream}.isatty", lambda: terminal)
            for name, value in variables.items():
                patch.setenv(name, str(value))
            main(list(map(str, arguments)))
        return Run(ending.value.code, *capsys.readouterr())

    return run
