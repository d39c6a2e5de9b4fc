"""A stand-in for the model hub on loopback, and loading from it."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

COMMIT = "c" * 40


class Hub:
    """Serves each folder under `root` as the model acme/NAME."""

    def __init__(self, root):
        self.root = root
        self.failing = {}  # The status that a file gets, by "NAME/FILE".
        self.is_away = False
        self.fetched = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, method, path):
        match path.strip("/").split("/"):
            case _ if self.is_away:
                return 503, b""
            case ["api", "models", "acme", name, "revision", _]:
                return 200, json.dumps({"id": f"acme/{name}", "sha": COMMIT}).encode()
            case ["api", "models", "acme", name, "tree", _]:
                return 200, json.dumps(self._listing(self.root / name)).encode()
            case ["acme", name, "resolve", _, *parts]:
                file = "/".join([name, *parts])
                if file in self.failing:
                    return self.failing[file], b""
                if method == "GET":
                    self.fetched.append(file)
                return 200, (self.root / file).read_bytes()
        return 404, b""

    def _listing(self, folder):
        return [
            {"type": "file", "path": path.relative_to(folder).as_posix(), "size": path.stat().st_size, "oid": COMMIT}
            for path in folder.rglob("*")
            if path.is_file()
        ]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = self.server.hub.answer(self.command, unquote(urlsplit(self.path).path))
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *args):
        pass


_LOAD_EACH = """
import sys, time, toolwire
time.sleep = lambda seconds: None  # The client waits between its tries.
for source in sys.argv[1:]:
    try:
        model = toolwire.Model.load(source)
        print(model.format.name + (" with ids" if model.tokenizer else ""))
    except toolwire.ModelError as error:
        print(error)
"""


def load_from_hub(cache, endpoint, *sources, offline=False):
    """A line for each source. In a process of its own, since the hub's client reads its settings on import."""
    settings = {"HF_HOME": str(cache), "HF_ENDPOINT": endpoint, "HF_HUB_OFFLINE": str(int(offline))}
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")} | settings
    environment |= {"HF_HUB_DISABLE_TELEMETRY": "1", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
    command = [sys.executable, "-c", _LOAD_EACH, *sources]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout.splitlines()
