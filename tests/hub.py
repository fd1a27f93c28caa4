"""A stand-in for the parts of the Hugging Face Hub that an upload uses, on loopback."""

import base64
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(handler):
    """Yields the server, with its `url`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


class Hub(BaseHTTPRequestHandler):
    """Its one Space is `server.files`, or None. The token `free` has no paid plan, and `read` cannot write."""

    def answer(self, status, content):
        self.send_response(status)
        self.send_header("Content-Length", len(body := json.dumps(content).encode()))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        if self.server.files is None:
            return self.answer(404, {"error": "Repository not found"})
        listing = [
            {"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in self.server.files.items()
        ]
        return self.answer(200, listing if "/tree/" in self.path else {"id": "ada/lab"})

    def do_POST(self):
        body, token = self.rfile.read(int(self.headers["Content-Length"])), self.headers["Authorization"].split()[1]
        if self.path == "/api/validate-yaml":
            return self.answer(200, {})
        if token not in ("paid", "free"):
            return self.answer(403 if token == "read" else 401, {"error": "No"})
        if self.path == "/api/repos/create":
            return self.create(json.loads(body), token)
        if "/preupload/" in self.path:
            modes = [
                {"path": file["path"], "uploadMode": "regular", "shouldIgnore": False}
                for file in json.loads(body)["files"]
            ]
            return self.answer(200, {"files": modes})
        assert self.path.startswith("/api/spaces/ada/lab/commit/main")
        for change in map(json.loads, body.splitlines()):
            if change["key"] == "file":
                self.server.files[change["value"]["path"]] = base64.b64decode(change["value"]["content"])
            elif change["key"] == "deletedFile":
                del self.server.files[change["value"]["path"]]
        return self.answer(
            200, {"commitUrl": f"{self.server.url}/spaces/ada/lab/commit/{'0' * 40}", "commitOid": "0" * 40}
        )

    def create(self, asked, token):
        assert (asked["organization"], asked["name"], asked["type"]) == ("ada", "lab", "space")
        if asked["sdk"] == "docker" and token == "free":
            return self.answer(402, {"error": "Payment required"})
        status = 200 if self.server.files is None else 409
        self.server.files = self.server.files or {".gitattributes": b"", "README.md": b""}
        return self.answer(status, {"url": f"{self.server.url}/spaces/ada/lab"})

    def log_message(self, *_):
        pass
