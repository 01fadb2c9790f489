"""A real ComfyUI on loopback, in a scratch folder, and its editor in headless Chromium."""

import contextlib
import io
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
PACK = "comfy-wct"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


class Server:
    def __init__(self, port, base, python=sys.executable):
        self.url, self.base, self.python = f"http://127.0.0.1:{port}", base, python

    def has_opencv(self):
        return not subprocess.run([self.python, "-c", "import cv2"], capture_output=True, check=False).returncode

    def request(self, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(self.url + path, data, timeout=60) as reply:
            return reply.read()

    def json(self, path, body=None):
        return json.loads(self.request(path, body) or "null")

    def queue(self, prompt):
        reply = self.json("/prompt", {"prompt": prompt})
        assert not reply["node_errors"]
        return reply["prompt_id"]

    def wait(self, id):
        return until(lambda: self.json(f"/history/{id}").get(id), 240)

    def run(self, prompt):
        history = self.wait(self.queue(prompt))
        assert history["status"]["status_str"] == "success", history["status"]["messages"]
        return history["outputs"]

    def images(self, output):
        files = (self.request("/view?" + urllib.parse.urlencode(each)) for each in output["images"])
        return [Image.open(io.BytesIO(file)) for file in files]


def api(path):
    """A workflow's twin in API format."""
    return json.loads((path.parent / "api" / path.name).read_text("utf-8"))


def until(probe, seconds):
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return found


@contextlib.contextmanager
def server(comfyui, base):
    """Starts the ComfyUI in the folder `comfyui`, with its own .venv if it has one, and all its data under `base`."""
    (base / "custom_nodes").mkdir(parents=True)
    (base / "custom_nodes" / PACK).symlink_to(ROOT)
    (base / "user").mkdir()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    own = comfyui / (".venv/Scripts/python.exe" if os.name == "nt" else ".venv/bin/python")
    python = os.environ.get("COMFYUI_PYTHON") or (own if own.exists() else sys.executable)
    command = [python, "main.py", "--cpu", "--listen", "127.0.0.1", "--port", str(port), "--disable-api-nodes"]
    command += ["--base-directory", base, "--database-url", f"sqlite:///{base}/comfyui.db"]
    with open(base / "log.txt", "w") as log:
        process = subprocess.Popen(command, cwd=comfyui, stdout=log, stderr=log)
    host = Server(port, base, python)

    def ready():
        assert process.poll() is None, (base / "log.txt").read_text("utf-8")
        with contextlib.suppress(urllib.error.URLError, ConnectionError):
            return host.json("/system_stats")

    try:
        until(ready, 240)
        host.request("/settings", {"Comfy.TutorialCompleted": True})
        yield host
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def editor(host, width=1600, height=1000):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[*QUIET, offline])
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(180_000)
        page.goto(host.url)
        page.wait_for_function("Boolean(window.app?.graph && window.LiteGraph?.registered_node_types.WCTScore)")
        page.wait_for_timeout(4000)
        page.keyboard.press("Escape")
        yield page
        browser.close()


def run_in_editor(page, host):
    """Queues the open graph as a user does, and returns its outputs."""
    with page.expect_response(
        lambda response: response.url.endswith("/prompt") and response.request.method == "POST"
    ) as sent:
        page.evaluate("app.queuePrompt(0, 1)")
    reply = sent.value.json()
    assert not reply["node_errors"], reply
    history = host.wait(reply["prompt_id"])
    assert history["status"]["status_str"] == "success", history["status"]["messages"]
    return history["outputs"]
