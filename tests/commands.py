"""The `gaitid` command in a process of its own, and folders of data for it."""

import subprocess
import sys

from gaitid.bench.served import environment


def start(*arguments, launcher=(), **settings):
    command = [sys.executable, *launcher, "-m", "gaitid", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=environment(**settings), text=True, **pipes)


def finish(process):
    try:
        output = process.communicate(timeout=300)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, *output)


def gaitid(*arguments, **options):
    return finish(start(*arguments, **options))


def write(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root
