"""Install gaitid into `.venv` and run it. This needs nothing but Python 3.11 or later.

python3 scripts/dev.py demo [OPTIONS of gaitid demo]
python3 scripts/dev.py test [OPTIONS of pytest]
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {
    "demo": (".[cuda]" if shutil.which("nvidia-smi") else ".", ["gaitid", "demo"]),
    "test": (".[dev]", ["pytest"]),
}


def main(arguments: list[str]) -> None:
    if not arguments or arguments[0] not in TASKS or sys.version_info < (3, 11):
        sys.exit(__doc__)
    requirement, module = TASKS[arguments[0]]
    os.chdir(ROOT)
    if not shutil.which("pip", path=PYTHON.parent):
        venv.create(VENV, with_pip=True)
    print(f"Installing {requirement} into {VENV}; the first time takes a few minutes.", flush=True)
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", requirement]):
        sys.exit("The installation failed.")
    command = [str(PYTHON), "-m", *module, *arguments[1:]]
    if os.name == "nt":
        sys.exit(subprocess.call(command))
    # Become the command, so that Ctrl+C and other signals reach it.
    os.execv(PYTHON, command)


if __name__ == "__main__":
    main(sys.argv[1:])
