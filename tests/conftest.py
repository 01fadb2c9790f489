import os
from pathlib import Path
from typing import NamedTuple

import comfyui
import hypothesis
import pytest
import torch
from commons import commons  # noqa: F401, a fixture
from helpers import ROOT, SHARED, example
from huggingface_hub import constants
from stand_in_host import comfy  # noqa: F401, a fixture

from comfy_wct.headless.cli import main

hypothesis.settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("quick")
os.environ["WCT_OFFLINE"] = "1"
# Works that you have downloaded would change what the famous presets paint.
os.environ["HF_ASSETS_CACHE"] = constants.HF_ASSETS_CACHE = str(ROOT / ".pytest_cache/assets")
if "PYTEST_XDIST_WORKER" in os.environ:  # the workers share the cores
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def wct(capsys):
    """Runs the command line in this process."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the reference pictures and weights in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def photo():
    return example("coffee", (150, 101))


@pytest.fixture(scope="session")
def painting():
    return example("brushwork", (160, 160))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Windows makes links only in developer mode."""
    report = yield
    if call.excinfo and getattr(call.excinfo.value, "winerror", None) == 1314:
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, "needs the right to make links")
    return report


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    """A real ComfyUI."""
    if "COMFYUI_DIR" not in os.environ:
        pytest.skip("set COMFYUI_DIR to a ComfyUI checkout")
    with comfyui.server(Path(os.environ["COMFYUI_DIR"]), tmp_path_factory.mktemp("comfyui")) as server:
        yield server
