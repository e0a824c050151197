"""Runs the built binary for the tests that drive it with other people's clients."""

import json
import os
import re
import subprocess
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "debug" / "toxiagent"


def eventually(probe, what):
    """Waits for a true value. The limit turns a hang into a failure, and measures nothing."""
    deadline = time.monotonic() + 30
    while not (value := probe()):
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.01)
    return value


class Server:
    def __init__(self, folder, config, flags=()):
        self.folder = folder
        (folder / "proxies.yaml").write_text(config if isinstance(config, str) else json.dumps(config))
        with (folder / "log").open("w") as log:
            command = [BINARY, "serve", "--admin", "127.0.0.1:0", *flags]
            self.process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

    def wait_until_up(self):
        def address():
            assert self.process.poll() is None, self.log()
            return re.search(r"admin API: (\S+)\n", self.log())

        self.admin = eventually(address, "the start")[1]
        return self

    def stop(self):
        self.process.kill()
        self.process.wait()
        assert "panicked" not in self.log()

    def log(self):
        return (self.folder / "log").read_text()

    def text(self, path, method="GET", body=None):
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(
            urllib.request.Request(self.admin + path, data, method=method), timeout=30
        ) as reply:
            return reply.read().decode()

    def api(self, path, method="GET", body=None):
        return json.loads(self.text(path, method, body) or "null")

    def address(self, proxy="p"):
        return self.api(f"/proxies/{proxy}")["listen"]

    def add(self, kind, attributes=None, proxy="p", **keys):
        self.api(f"/proxies/{proxy}/toxics", "POST", {"name": "t", "type": kind, "attributes": attributes, **keys})

    def remove(self, name="t", proxy="p"):
        self.api(f"/proxies/{proxy}/toxics/{name}", "DELETE")

    def exchanges(self, count):
        return eventually(lambda: (found := self.api("/journal")) and len(found) >= count and found, "exchanges")
