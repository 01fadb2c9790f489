"""The `wct` command, straight from a clone."""

import sys

from environment import run

run("", "-m", "comfy_wct", *sys.argv[1:])
