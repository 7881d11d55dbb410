"""The commands of README.md and docs/, run page by page against a real service.

A new one is run like the rest, in a folder that holds `files`. If it cannot run here, add its
beginning to `NOT_RUN`.
"""

import pickle
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import typer

from benchmarks.forms import as_video, pngs
from benchmarks.harness import as_npy
from gaitid import Client
from gaitid.bench.inputs import as_zip
from gaitid.cli import app
from tests import manual, walks
from tests.clients import client, gaitid, key, url
from tests.commands import write
from tests.manual import PAGES, ROOT
from tests.served import walk

__all__ = ["client", "gaitid", "key", "url"]

# How a command begins, and why it is not run. What it gives to `gaitid` is still parsed.
NOT_RUN = {
    "python3 scripts/dev.py": "installs; test_install.py runs the demo",
    ".venv/bin/python -m scripts.console_picture": "drives a browser, and rewrites a tracked file",
    "pip install": "installs",
    "docker compose": "needs a Docker engine; test_compose.py checks the files",
    "KEY=$(docker compose": "needs a Docker engine",
    "(umask 077; docker compose": "needs a Docker engine",
    "GAITID_BUNDLE=./work/out/run/bundle docker compose": "needs a Docker engine",
    "gaitid serve": "runs until it is stopped; it is what serves this test",
    "gaitid train": "trains for minutes or hours",
    "gaitid crossvalidate": "trains for minutes or hours",
    "torchrun": "trains on several GPUs",
    "gaitid evaluate": "needs a data set, and most often a trained run",
    "gaitid explain": "needs a trained run",
    "gaitid export": "takes half a minute with PyTorch",
    "gaitid calibrate": "embeds hundreds of walks",
    "gaitid bench": "a benchmark of minutes",
    "python -m benchmarks.": "a benchmark of minutes, most often on real walks",
}
# Languages of blocks that hold no commands.
NOT_COMMANDS = {"json", "nginx", "text", "toml", "yaml"}
# An answer of 400 or more fails the script, and so does a bulk enrolment with a failed walk.
SHELL = """set -euo pipefail
curl() { command curl --silent --show-error --fail-with-body --noproxy '*' "$@"; }
"""
FAILED_WALKS = re.compile(r'"failed": ?[1-9]')

COMMANDS = [
    c for p in PAGES for kind, b in manual.blocks(p) if kind == "sh" for c in manual.commands(b)
]
GAITID = typer.main.get_command(app)


def is_run(command):
    return not command.startswith(tuple(NOT_RUN))


def runnable(page):
    """Each block's language, and what of it is run."""
    for language, block in manual.blocks(page):
        if language == "sh":
            block = "\n".join(filter(is_run, manual.commands(block)))
        if block and language not in NOT_COMMANDS:
            yield language, block


@pytest.fixture(scope="module")
def files():
    first, second = (walks.raw(take=take, frames=24) for take in (0, 1))
    return {
        "walk.zip": as_zip(pngs(second)),
        "walk-1.zip": as_zip(pngs(first)),
        "walk-2.zip": as_zip(pngs(second)),
        "walk.mp4": as_video(first),
        "walk.npy": as_npy(second),
        **{f"people/walker-1/monday/{name}": png for name, png in pngs(first).items()},
        "people/walker-2/tuesday.npy": walk(2),
        "opengait/001/nm-01/090/090.pkl": pickle.dumps(walks.normalised(frames=16)),
    }


@pytest.fixture
def localise(client, files, url, key, gaitid, tmp_path, monkeypatch):
    """Sets up what a page takes for granted, and gives what points its text at that."""
    write(tmp_path, files)
    for gallery in ("default", "north"):
        client.enroll("walker-1", files["walk-1.zip"], gallery=gallery)
    monkeypatch.setenv("KEY", key)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    stand_ins = {
        "http://127.0.0.1:8000": url,
        "https://gait.example.org": url,
        "postgresql://…": f"sqlite:///{tmp_path}/other.db",
        "KEY_ID": client.create_key("monitor").key_id,
    }

    def localise(text):
        for written, real in stand_ins.items():
            text = text.replace(written, real)
        servers = re.findall(r"\w+://[\w.:-]+|[\w.]+:8000", text)
        assert {*servers} <= {url}, "Give this server a stand-in."
        return text

    yield localise
    for gallery in ("default", "north"):
        client.delete_gallery(gallery)


def run_shell(script, gaitid):
    lines = script.splitlines()
    # A process for each would take most of this test's time, and only a shell's syntax needs one.
    if all(re.fullmatch(r"gaitid [^$|&;<>*~`(]*(#.*)?", line) for line in lines):
        for line in lines:
            run = gaitid(*manual.arguments(line))
            assert run.status == 0, f"{line}\n{run.out}{run.err}"
    else:
        run = subprocess.run(["bash", "-c", SHELL + script], input=b"", capture_output=True)
        output = (run.stdout + run.stderr).decode(errors="replace")
        assert run.returncode == 0 and not FAILED_WALKS.search(output), f"{script}\n{output}"


@pytest.mark.parametrize("page", [page for page in PAGES if any(runnable(page))])
def test_a_pages_commands_work(page, localise, gaitid, client, key, monkeypatch, capsys):
    names = {"numpy": np, "frames": walks.normalised()}
    for language, block in runnable(page):
        assert language in ("sh", "python"), f"Mark this as sh, python or {NOT_COMMANDS}:\n{block}"
        if language == "sh":
            run_shell(localise(block), gaitid)
            continue
        with monkeypatch.context() as patch:
            patch.setenv("GAITID_API_KEY", key)
            exec(compile(localise(block), page, "exec"), names)
        promised = re.findall(r"print\(.*\)  # (.*)", block)
        assert {*promised} <= {*capsys.readouterr().out.splitlines()}
    if "body" in names:
        assert client.inspect(names["body"]) == client.inspect(names["frames"])
    for opened in (value for value in names.values() if isinstance(value, Client)):
        opened.close()


def subcommand(arguments):
    command = GAITID
    while arguments and hasattr(command, "commands") and not arguments[0].startswith("-"):
        assert arguments[0] in command.commands, f"There is no command {arguments[0]!r}."
        command, arguments = command.commands[arguments[0]], arguments[1:]
    return command, arguments


@pytest.mark.parametrize("line", [c for c in COMMANDS if not is_run(c) and manual.arguments(c)])
def test_a_command_that_is_not_run_is_one_that_gaitid_takes(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command, arguments = subcommand([word.lstrip("/") for word in manual.arguments(line)])
    while True:
        try:
            context = command.make_context("gaitid", list(arguments))
            break
        except typer.BadParameter as error:
            missing = re.search(r"'(.+)' does not exist", error.message)
            assert missing, error.format_message()
            path = Path(missing[1])
            write(tmp_path, {path if path.suffix else path / "file": b""})
    assert context.params.keys() == {parameter.name for parameter in command.params}


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_and_options_that_a_page_mentions_exist(page):
    for mention in manual.mentions(page):
        if (arguments := manual.arguments(mention)) and arguments[0] != "COMMAND":
            command, rest = subcommand(arguments)
            known = {name for p in command.params for name in (*p.opts, *p.secondary_opts)}
            assert {word for word in rest if word.startswith("--")} <= known | {"--help"}, mention
    for module in re.findall(r"python -m (benchmarks\.\w+)", (ROOT / page).read_text("utf-8")):
        assert find_spec(module), module


def test_the_clients_page_lists_its_methods():
    methods = {name for name in vars(Client) if not name.startswith("_")} - {"close"}
    assert methods <= {*manual.mentions("docs/client.md")}


def test_every_exception_is_still_needed():
    assert not [start for start in NOT_RUN if not any(c.startswith(start) for c in COMMANDS)]


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_links_lead_somewhere(page):
    def is_broken(link):
        file, _, anchor = link.partition("#")
        target = (ROOT / page).parent / file if file else ROOT / page
        return not target.exists() or (anchor and anchor not in manual.anchors(target))

    assert not list(filter(is_broken, manual.links(page)))


def test_the_readme_links_to_every_page():
    assert {*PAGES[1:]} <= {*manual.links("README.md")}
