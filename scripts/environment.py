"""Makes `.venv` in the checkout, with the project installed in it. Needs nothing but Python."""

import hashlib
import os
import signal
import subprocess
import sys
import venv
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def run(extras: str, *arguments: str) -> NoReturn:
    """Runs the environment's Python, installing first if these extras are missing or pyproject.toml has changed."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()[:12]
    stamp = HOME / f"installed-{extras}-{digest}"
    if not stamp.exists():
        print(f"Setting up {HOME}. This happens once, and takes a few minutes, mostly for torch.", file=sys.stderr)
        install = [str(PYTHON), "-m", "pip", "install", "--quiet", "--no-compile", "--editable", f".[{extras}]"]
        try:
            venv.create(HOME, with_pip=True, symlinks=os.name != "nt")
            subprocess.run(install, cwd=ROOT, stdout=sys.stderr, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"The set-up failed: {error}\nIt needs Python 3.10 or later with venv, and a network for pip.")
        except KeyboardInterrupt:
            sys.exit(130)
        stamp.touch()
    if os.name == "nt":
        signal.signal(signal.SIGINT, lambda *_: None)  # the console sends Ctrl-C to the child too, which answers it
        sys.exit(subprocess.call([PYTHON, *arguments]))
    os.execv(PYTHON, [str(PYTHON), *arguments])
