"""A stand-in for the Hugging Face Hub on loopback, with the faults that the real one can have."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Hub(ThreadingHTTPServer):
    """`repositories[name][file]` are bytes. `faults[name]` is "gated", "cut", "wrong", "readonly" or a status."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.faults, self.sent = {}, {}, 0

    def commit(self, name):
        return hashlib.sha1(b"".join(self.repositories[name].values())).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, status, body=b"", headers=(), cut=False):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.server.sent += self.wfile.write(b"" if cut else body)

    def listing(self, name):
        files = self.server.repositories[name].items()
        return self.reply(200, [{"type": "file", "path": file, "size": len(body), "oid": "0"} for file, body in files])

    def do_GET(self):
        match = re.match(r"/api/models/([^/]+/[^/?]+)(/tree)?", self.path)
        if match and match[1] in self.server.repositories:
            name = match[1]
            return self.listing(name) if match[2] else self.reply(200, {"id": name, "sha": self.server.commit(name)})
        match = re.fullmatch(r"/([^/]+/[^/]+)/resolve/([^/]+)/(.+)", self.path)
        if not match:
            return self.reply(404)
        name, revision, file = map(unquote, match.groups())
        fault, files = self.server.faults.get(name), self.server.repositories.get(name)
        if isinstance(fault, int):
            return self.reply(fault)
        if fault == "gated" or files is None:
            return self.reply(401, headers={"X-Error-Code": "GatedRepo" if fault else "RepoNotFound"})
        headers = {"X-Repo-Commit": self.server.commit(name)}
        if revision not in ("main", "v1", self.server.commit(name)):
            return self.reply(404, headers={"X-Error-Code": "RevisionNotFound"})
        if file not in files:
            return self.reply(404, headers=headers | {"X-Error-Code": "EntryNotFound"})
        body, heavy = files[file], file.endswith(".safetensors")
        headers["ETag"] = f'"{hashlib.sha256(body).hexdigest()}"'
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        body = body[int(span[1]) : int(span[2]) + 1] if span else body
        if heavy and fault == "wrong" and len(body) > 50_000 and not (span and span[1] == "0"):
            body = body[:-4] + bytes([body[-4] ^ 1]) + body[-3:]
        return self.reply(206 if span else 200, body, headers, cut=heavy and fault == "cut")

    do_HEAD = do_GET

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == "/api/repos/create":
            name = "{organization}/{name}".format(**json.loads(body))
            if self.server.faults.get(name) == "readonly":
                return self.reply(403)
            self.server.repositories.setdefault(name, {})
            return self.reply(200, {"url": f"{self.server.url}/{name}"})
        match = re.fullmatch(r"/api/models/([^/]+/[^/]+)/(preupload|commit|paths-info)/.+", self.path)
        if not match:
            return self.reply(200, {})
        if match[2] == "paths-info":
            return self.listing(match[1])
        if match[2] == "preupload":
            plan = [
                {"path": each["path"], "uploadMode": "regular", "shouldIgnore": False}
                for each in json.loads(body)["files"]
            ]
            return self.reply(200, {"files": plan})
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                self.server.repositories[match[1]][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
        commit = self.server.commit(match[1])
        return self.reply(200, {"commitUrl": f"{self.server.url}/{match[1]}/commit/{commit}", "commitOid": commit})
