"""Runs the tests, straight from a clone. Arguments go to pytest."""

import os
import sys

from environment import ROOT, run

os.chdir(ROOT)
run("heic,ray,test,lint", "-m", "pytest", "--numprocesses=2", "--dist=loadfile", *sys.argv[1:])
