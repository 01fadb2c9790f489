"""A stand-in for Wikimedia Commons on loopback, with the faults that the real one can have."""

import contextlib
import io
import itertools
import json
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, quote, unquote, urlsplit

import pytest
from helpers import EXAMPLES
from huggingface_hub import constants
from PIL import Image

from comfy_wct.wct_core.works.catalogue import works

WIDTHS = 20, 40, 60, 120, 250, 330, 500, 960, 1280, 1920, 3840
MOST_TITLES = 50


class Commons(ThreadingHTTPServer):
    """`files[title]` are a picture's bytes, and `renamed` gives a title's new one. `changes[title]` go into its
    imageinfo, where None removes a key. Each of the `faults` of "api" or of "file" is a function that answers the next
    request of that kind, given its handler. `seen` has the path and the headers of every request.
    """

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.api = f"{self.url}/w/api.php"
        self.files, self.renamed, self.changes = dict(files), {}, {}
        self.faults, self.seen = {"api": [], "file": []}, []

    def handle_error(self, request, client_address):
        """A client hangs up on a reply that is too long."""

    def query(self, asked):
        titles, width = asked["titles"].split("|"), int(asked["iiurlwidth"])
        needed = {"action": "query", "format": "json", "formatversion": "2", "prop": "imageinfo"}
        if not needed.items() <= asked.items() or len(titles) > MOST_TITLES or width not in WIDTHS:
            return {"error": {"code": "badvalue", "info": "A parameter has a value that is not accepted."}}
        normal = {title: title.replace("_", " ") for title in titles}
        moved = {f"File:{old}": f"File:{new}" for old, new in self.renamed.items() if "redirects" in asked}
        query = {
            "normalized": [{"from": old, "to": new} for old, new in normal.items() if old != new],
            "redirects": [{"from": old, "to": moved[old]} for old in normal.values() if old in moved],
            "pages": [self.page(moved.get(each, each), width, asked["iiprop"]) for each in normal.values()][::-1],
        }
        return {"continue": {"iistart": "2008-01-01T00:00:00Z"}, "query": {k: v for k, v in query.items() if v}}

    def page(self, title, width, wanted):
        if (name := title.removeprefix("File:")) not in self.files:
            return {"title": title, "missing": True}
        info = {"url": f"{self.url}/original/{quote(name)}", "thumbwidth": width}
        info["thumburl"] = f"{self.url}/thumb/{width}/{quote(name)}?utm_source=commons"
        if "extmetadata" in wanted.split("|"):
            info["extmetadata"] = {"License": {"value": "pd"}, "Artist": {"value": "<a href='#'>Someone</a>"}}
        info |= self.changes.get(name, {})
        return {"title": title, "imageinfo": [{key: value for key, value in info.items() if value is not None}]}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, status, body=b"", **headers):
        """A header of None is left out."""
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            if value is not None:
                self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        address, server = urlsplit(self.path), self.server
        server.seen.append((self.path, dict(self.headers)))
        kind = "api" if address.path == "/w/api.php" else "file"
        if self.headers.get("User-Agent", "Python").startswith(("Python", "python", "Mozilla")):
            return self.reply(403)
        if server.faults[kind]:
            return server.faults[kind].pop(0)(self)
        if kind == "api":
            return self.reply(200, server.query({name: value for name, [value] in parse_qs(address.query).items()}))
        _, _, width, name = address.path.split("/", 3)
        return self.reply(200, server.files[unquote(name)]) if int(width) in WIDTHS else self.reply(400)


@contextlib.contextmanager
def serving(files=()):
    with Commons(files) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def encoded(image, format="JPEG"):
    image.save(buffer := io.BytesIO(), format, quality=95)
    return buffer.getvalue()


@cache
def scans():
    """For each title of the catalogue, a small painting in colours of its own."""
    painting = Image.open(EXAMPLES / "wct-brushwork.png").convert("RGB").resize((160, 144))
    hue, *others = painting.convert("HSV").split()
    turned = (Image.merge("HSV", [hue.point(lambda x, n=n: (x + 97 * n) % 256), *others]) for n in itertools.count())
    return {work.commons: encoded(next(turned).convert("RGB")) for work in works().values() if work.commons}


@pytest.fixture
def commons(tmp_path, monkeypatch):
    """The stand-in, with an empty cache. Downloads are allowed only here."""
    with serving(scans()) as server:
        monkeypatch.setenv("WCT_COMMONS_URL", server.api)
        monkeypatch.setenv("WCT_OFFLINE", "0")
        monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "assets"))
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
        yield server
