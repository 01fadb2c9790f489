"""The shape of the project: layers, generated files, and what gets installed."""

import ast
import contextlib
import os
import re
import runpy
import shutil
import subprocess
import sys
from importlib import metadata

import pytest
from helpers import EXAMPLES, ROOT
from PIL import Image

import comfy_wct
from comfy_wct.wct_core.basics.versions import Versions

LAYERS = ["headless", "nodes", "wct_core"]


def imports(path):
    """Absolute names, with the package's own given from its root."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
            yield from (".".join([*base, *filter(None, [node.module]), alias.name]) for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_downwards_and_one_file_knows_comfyui(layer):
    for path in (ROOT / layer).rglob("*.py"):
        assert not {name.split(".")[0] for name in imports(path)} & {
            *LAYERS[: LAYERS.index(layer)],
            "comfy",
            "comfy_wct",
        }, path
        assert ("folder_paths" in path.read_text(encoding="utf-8")) == (path == ROOT / "nodes/host.py"), path


def test_imports_run_downwards_inside_the_core():
    rooms = "training api insight pipeline prints motion painter scene looks styles works steps engine model video"
    rooms += " images transform basics"
    for path in (ROOT / "wct_core").rglob("*.py"):
        if path != ROOT / "wct_core/__init__.py":
            used = {name.split(".")[1] for name in imports(path) if name.startswith("wct_core.")}
            assert used <= set(rooms[rooms.index(path.relative_to(ROOT).parts[1]) :].split()), path


def test_a_format_is_upgraded_a_version_at_a_time():
    versions = Versions((lambda old: old | {"b": old["a"]}, lambda old: old | {"c": old["b"] + 1}))
    assert (
        versions.upgraded({"version": 1, "a": 1}, "x")["c"] == versions.upgraded({"version": 2, "b": 1}, "x")["c"] == 2
    )
    assert versions.upgraded({"version": 3}, "x") == {"version": 3}
    for version in (0, 4, None, "1"):
        with pytest.raises(comfy_wct.WCTError, match="x is in format"):
            versions.upgraded({"version": version}, "x")


def test_help_pages_are_current():
    page = runpy.run_path(ROOT / "scripts/make_help.py")["page"]
    for name in comfy_wct.NODE_CLASS_MAPPINGS:
        assert (ROOT / f"web/docs/{name}.md").read_text(encoding="utf-8") == page(name), "run scripts/make_help.py"


def test_metadata():
    assert f'\nversion = "{comfy_wct.__version__}"' in (ROOT / "pyproject.toml").read_text("utf-8")
    assert all(getattr(comfy_wct, name) for name in comfy_wct.__all__)
    # ComfyUI serves templates from the first of these that exists, and only then from workflows/.
    assert not any((ROOT / name).exists() for name in ("example_workflows", "example", "examples", "workflow"))
    for path in (ROOT / "workflows").glob("*.json"):
        assert Image.open(path.with_suffix(".jpg")).width >= 300
        assert "MarkdownNote" in path.read_text("utf-8")


def test_requirements_bring_heic_and_our_pillow_and_replace_no_build():
    lines = [line for line in (ROOT / "requirements.txt").read_text("utf-8").splitlines() if not line.startswith("#")]
    floors = re.findall(r'(?i)"(pillow.*)",', (ROOT / "pyproject.toml").read_text("utf-8"))
    assert len(floors) == 2
    assert set(floors) <= set(lines)
    while lines:
        name = re.split(r"[^\w-]", lines.pop())[0]
        assert not re.match("(?i)torch|opencv|numpy", name)
        with contextlib.suppress(metadata.PackageNotFoundError):  # one for another system
            lines += [each for each in metadata.requires(name) or () if "extra" not in each]


def test_links_in_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("weights/**/*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page, target)


@pytest.mark.parametrize("form", ["wheel", "git"])
def test_an_installed_copy_paints_a_portrait_offline_from_elsewhere(tmp_path, form):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if form == "git" and not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    source = f"git+{ROOT.as_uri()}"
    if form == "wheel":
        shutil.copytree(
            ROOT, tmp_path / "copy", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "docs", "node_modules")
        )
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, tmp_path / "copy"], check=True)
        source = next(tmp_path.glob("*.whl"))
    subprocess.run([*pip, "install", "--no-deps", "--no-compile", "--target", tmp_path / "site", source], check=True)
    installed = tmp_path / "site/comfy_wct"
    if form == "wheel":
        assert all(
            (installed / path.relative_to(ROOT)).exists() for layer in LAYERS for path in (ROOT / layer).rglob("*.py")
        )
    (installed / "weights/styles/thick-oil.webp").rename(installed / "weights/styles/only-here.webp")
    command = [
        shutil.which("wct", path=tmp_path / "site/bin"),
        "brush",
        EXAMPLES / "wct-astronaut.png",
        "--style",
        "only-here",
        "-o",
        "out.png",
    ]
    subprocess.run(
        command,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site"), "HF_HUB_OFFLINE": "1"},
        check=True,
    )
    assert Image.open(tmp_path / "out.png").size == (512, 512)
