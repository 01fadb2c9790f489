"""Runs the tests, straight from a clone. Arguments go to pytest.

With --newest first, they run on the newest Python at hand. With --oldest, they run on the oldest Python and the oldest
versions that pyproject.toml allows. Each has an environment of its own.
"""

import os
import sys

from environment import ROOT, oldest, pythons, run

os.chdir(ROOT)
# Files stay in their order, or the slow ones of few tests would come last, with a core idle.
pytest = "-m", "pytest", "--numprocesses=2", "--dist=loadfile", "--no-loadscope-reorder"
if sys.argv[1:2] == ["--oldest"]:
    python, pins = oldest()
    run("ray,test", *pytest, *sys.argv[2:], name=".venv-oldest", base=python, pins=" ".join(pins))
if sys.argv[1:2] == ["--newest"]:
    run("ray,test,lint", *pytest, *sys.argv[2:], name=".venv-newest", base=max(pythons().items())[1])
run("ray,test,lint", *pytest, *sys.argv[1:])
