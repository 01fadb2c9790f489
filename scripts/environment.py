"""Makes an environment in the checkout, with the project installed in it. Needs nothing but Python."""

import hashlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
PROJECT = (ROOT / "pyproject.toml").read_text("utf-8")


def pythons() -> dict[tuple[int, int], str]:
    """Those at hand, by version: this one, and any on the PATH, in pyenv, or known to Windows' launcher."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    commands = [[str(each)] for each in sorted(pyenv.glob("versions/3.*[0-9]/bin/python"))]
    commands += [["py", f"-3.{n}"] if os.name == "nt" else [f"python3.{n}"] for n in range(10, 20)]
    found = {}
    for command in (*commands, [sys.executable]):
        asking = "import ensurepip, sys; print(*sys.version_info[:2], sys.executable)"
        try:
            major, minor, path = subprocess.check_output([*command, "-c", asking], stderr=subprocess.DEVNULL).split(
                None, 2
            )
        except (OSError, subprocess.CalledProcessError):
            continue
        found[int(major), int(minor)] = os.fsdecode(path.strip())
    return found


def oldest() -> tuple[str, list[str]]:
    """The oldest Python that pyproject.toml allows, and a requirement for each of its lower bounds."""
    [(major, minor)] = re.findall(r'requires-python = ">=(\d+)\.(\d+)"', PROJECT)
    if not (python := pythons().get((int(major), int(minor)))):
        sys.exit(f"Python {major}.{minor} was not found. Install it, and put it on the PATH.")
    declared = PROJECT[PROJECT.index("dependencies = [") :]
    return python, [f"{name}=={version}" for name, version in re.findall(r'"([\w-]+)>=([\d.]+)"', declared)]


def run(extras: str, *arguments: str, name: str = ".venv", base: str = sys.executable, pins: str = "") -> NoReturn:
    """Runs the environment's Python, installing first if these extras are missing or pyproject.toml has changed.

    A new one is made from the Python `base`. `pins` are further requirements.
    """
    home, digest = ROOT / name, hashlib.sha256(PROJECT.encode() + os.fsencode(ROOT)).hexdigest()[:12]
    python = home / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp = home / f"installed-{extras}-{digest}"
    if not (stamp.exists() and python.exists()):  # the Python that it links to may have been removed
        print(f"Setting up {home}. This happens once, and takes a few minutes, mostly for torch.", file=sys.stderr)
        install = [
            str(python),
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-compile",
            "--editable",
            f".[{extras}]" if extras else ".",
        ]
        try:
            if not python.exists() or not any(home.glob("installed-*")):
                subprocess.run(
                    [base, "-m", "venv", *["--clear"] * (not python.exists()), home], stdout=sys.stderr, check=True
                )
            subprocess.run([*install, *pins.split()], cwd=ROOT, stdout=sys.stderr, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            sys.exit(f"The set-up failed: {error}\nIt needs Python 3.10 or later with venv, and a network for pip.")
        except KeyboardInterrupt:
            sys.exit(130)
        stamp.touch()
    if os.name == "nt":
        signal.signal(signal.SIGINT, lambda *_: None)  # the console sends Ctrl-C to the child too, which answers it
        sys.exit(subprocess.call([python, *arguments]))
    os.execv(python, [str(python), *arguments])
