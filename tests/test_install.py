"""The committed project as a new user gets it, in an environment without extras."""

import json
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from gaitid.bench.served import environment, free_port, running
from gaitid.demo import STRANGER
from tests.walks import upload

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """A fresh clone, what the README's first command printed in it, and what its curl line did."""
    clone = tmp_path_factory.mktemp("install") / "a clone"
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    command = re.search(r"^python3 (\S+) demo\b", (clone / "README.md").read_text(), re.MULTILINE)
    with subprocess.Popen(
        [sys.executable, command[1], "demo"],
        cwd=clone,
        env=environment(port=free_port(), database_url="postgresql://must-not-be-used"),
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        lines = []
        while (line := process.stdout.readline()) and not line.startswith("curl"):
            lines.append(line)
        curl = subprocess.run(line, shell=True, capture_output=True).stdout
        process.send_signal(signal.SIGINT)
    yield clone, "".join(lines), curl
    shutil.rmtree(clone)


def test_the_readmes_command_identifies_walkers_and_leaves_a_curl_line_that_works(demo):
    _, output, curl = demo
    for walker in (1, 2, 3):
        assert re.search(rf"synthetic-{walker} \(enrolled\): match +synthetic-{walker}", output)
    assert "(stranger): unknown" in output
    assert json.loads(curl)["subject_id"] == "synthetic-1"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_does_the_main_job_without_torch(demo, source, tmp_path, monkeypatch):
    clone, _, _ = demo
    python = clone / ".venv/bin/python"
    monkeypatch.chdir(tmp_path)
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, clone], check=True)
        [target] = tmp_path.glob("*.whl")
    subprocess.run([python, "-m", "pip", "uninstall", "--quiet", "--yes", "gaitid"], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", target], check=True)

    code = "import gaitid, importlib.util as u; print(gaitid.__file__, u.find_spec('torch'))"
    found = subprocess.check_output([python, "-c", code], text=True)
    assert "site-packages" in found and found.endswith("None\n")
    with running(tmp_path, [clone / ".venv/bin/gaitid", "serve"]) as server:
        server.enroll("one", upload(1))
        assert server.identify(upload(1, take=1))["subject_id"] == "one"
        assert server.identify(upload(STRANGER))["decision"] == "unknown"
