"""Batches on a real Ray cluster, inside a network namespace that has only loopback."""

import importlib.util
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
import torch
from comfyui import until
from films import film, frames_of, pan
from helpers import ROOT, STEP, WCT, decibels, example, files, gap, record, save, tensor
from PIL import Image

COUNT = 24
# Brings loopback up without iproute2: SIOCSIFFLAGS, with IFF_UP.
LOOPBACK = "import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))"
# With its own process ids, everything that the scenario starts ends with it.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]


def scenario(folder):
    """Runs in the namespace: two nodes, a worker killed midway, then a cluster of wct's own."""
    subprocess.run([sys.executable, "-c", LOOPBACK], check=True)
    assert [name for _, name in socket.if_nameindex() if name.startswith(("e", "w", "v"))] == []
    Path.home().joinpath("ray_bootstrap_config.yaml").write_text("{}\n")  # no look at the clouds' metadata
    os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex()
    # Ray takes 127.0.0.1 as a request to find its outside address, so the nodes get other loopback addresses.
    ray = [sys.executable, "-m", "ray.scripts.scripts", "start", "--num-cpus=1", "--object-store-memory=100000000"]
    subprocess.run(
        [
            *ray,
            "--head",
            "--node-ip-address=127.0.0.2",
            "--port=6379",
            "--include-dashboard=false",
            "--disable-usage-stats",
        ],
        check=True,
    )
    subprocess.run([*ray, "--node-ip-address=127.0.0.3", "--address=127.0.0.2:6379"], check=True)

    def actors():
        return [
            each for each in psutil.process_iter(["cmdline"]) if "ray::_Actor" in " ".join(each.info["cmdline"] or [])
        ]

    batch = [
        *WCT,
        "stylize",
        folder / "in",
        "--videos",
        "--style",
        "udnie",
        "--ray",
        "127.0.0.2:6379",
        "-o",
        folder / "ray",
    ]
    with subprocess.Popen(batch) as driver:
        until(lambda: list((folder / "ray").glob("*.png")), 240)
        victim = until(lambda: [actor for actor in actors() if ".run" in actor.info["cmdline"][0]], 60)[0]
        victim.suspend()  # it holds its picture, so the batch cannot end before the other node has joined
        until(lambda: len({actor.ppid() for actor in actors()}) == 2, 120)
        victim.kill()
    assert driver.returncode == 1  # the empty file
    for process in psutil.process_iter():
        if process.pid != os.getpid():
            process.kill()
    Path.home().joinpath("ray_bootstrap_config.yaml").unlink()
    del os.environ["RAY_AUTH_TOKEN"]
    workflow = ROOT / "workflows/8-single-level.json"
    subprocess.run(
        [*WCT, "run", workflow, folder / "in", "--limit", "2", "--ray", "-o", folder / "ray-workflow"], check=True
    )
    subprocess.run([*WCT, *spreading(folder), "--ray", "-o", folder / "ray.mp4"], check=True)


def spreading(folder):
    return "propagate", folder / "short.mp4", "--key", f"0={folder}/first.png", f"20={folder}/later.png"


def test_two_nodes_and_a_killed_worker_give_the_same_results_record_and_resume(wct, tmp_path):
    if not importlib.util.find_spec("ray"):
        pytest.skip("needs the ray extra")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs Linux namespaces, to keep Ray off the network")
    for n in range(COUNT):
        save(example("coffee", (400 + n, 300)), tmp_path / f"in/{n}.png")
    (tmp_path / "in/empty.jpg").touch()
    film(tmp_path / "in/video.mp4", torch.cat([pan(100, step=1), pan(10, "cat")]), sound="aac")  # three stretches
    film(tmp_path / "short.mp4", clip := pan(24))
    save(clip[:1].flip(3), tmp_path / "first.png")
    save(1 - clip[20:21], tmp_path / "later.png")
    with tempfile.TemporaryDirectory() as short:  # Ray's socket paths have a length limit
        settings = {
            "HOME": short,
            "RAY_TMPDIR": short,
            "RAY_USAGE_STATS_ENABLED": "0",
        }
        result = subprocess.run(
            [*ISOLATED, sys.executable, __file__, tmp_path],
            env=os.environ | settings,
            capture_output=True,
            text=True,
            timeout=480,
        )
    assert result.returncode == 0, result.stderr
    assert "a Ray worker was lost" in result.stderr
    assert sorted(entry["output"] for entry in record(tmp_path / "ray") if entry["status"] == "done") == files(
        tmp_path / "ray"
    )

    wct("stylize", tmp_path / "in", "--videos", "--style", "udnie", "-o", tmp_path / "here")
    (there, times), (here, expected) = (frames_of(tmp_path / name / "video.mp4") for name in ("ray", "here"))
    assert times == expected
    assert min(map(decibels, there, here)) > 35
    wct(*spreading(tmp_path), "-o", tmp_path / "here.mp4")
    there, here = (frames_of(tmp_path / f"{name}.mp4")[0] for name in ("ray", "here"))
    assert (len(there), min(map(decibels, there, here)) > 35) == (24, True)
    wct("run", ROOT / "workflows/8-single-level.json", tmp_path / "in", "--limit", 2, "-o", tmp_path / "here-workflow")
    for there, here in ((tmp_path / "ray", tmp_path / "here"), (tmp_path / "ray-workflow", tmp_path / "here-workflow")):
        assert files(there) == files(here) != []
        for name in (each for each in files(here) if each.endswith(".png")):
            assert gap(*(tensor(Image.open(folder / name)) for folder in (there, here))) < 1.01 * STEP
    assert f"0 done, {COUNT} skipped" in wct("stylize", tmp_path / "in", "--style", "udnie", "-o", tmp_path / "ray").err


if __name__ == "__main__":
    assert os.getpid() == 1, "only inside its own namespaces"
    scenario(Path(sys.argv[1]))
