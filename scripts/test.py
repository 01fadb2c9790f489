"""Runs the tests, straight from a clone. Arguments go to pytest."""

import os
import sys

from environment import ROOT, run

os.chdir(ROOT)
# Files stay in their order, or the slow ones of few tests would come last, with a core idle.
workers = "--numprocesses=2", "--dist=loadfile", "--no-loadscope-reorder"
run("heic,ray,test,lint", "-m", "pytest", *workers, *sys.argv[1:])
