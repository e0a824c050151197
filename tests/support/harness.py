"""Runs the built binary for the tests that drive it with other people's clients."""

import json
import os
import re
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "debug" / "toxiagent"
# A server's wrapper, which gives it the keys that `sign: aws` needs. The mock checks no signature.
WITH_AWS_KEYS = ["env", "AWS_ACCESS_KEY_ID=unused", "AWS_SECRET_ACCESS_KEY=unused"]


def eventually(probe, what):
    """Waits for a true value. The limit turns a hang into a failure, and measures nothing."""
    deadline = time.monotonic() + 30
    while not (value := probe()):
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.01)
    return value


class Server:
    def __init__(self, folder, config, flags=(), wrapper=()):
        self.folder = folder
        (folder / "proxies.yaml").write_text(config if isinstance(config, str) else json.dumps(config))
        self.command = [*wrapper, BINARY, "serve", "--admin", "127.0.0.1:0", *flags]
        self.token = None
        self.start()

    def start(self):
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=log, stderr=log)
        return self

    def restart(self):
        """Kills it without warning first."""
        self.stop()
        return self.start().wait_until_up()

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

    def call(self, path, method="GET", body=None, token=None):
        """Gives the reply, whatever its status."""
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        request = urllib.request.Request(self.admin + path, data, headers, method=method)
        try:
            return urllib.request.urlopen(request, timeout=30)
        except urllib.error.HTTPError as refusal:
            return refusal

    def text(self, path, method="GET", body=None):
        reply = self.call(path, method, body, self.token)
        if reply.status >= 400:
            raise reply
        with reply:
            return reply.read().decode()

    def metric(self, series):
        """The value of a series, which is named without its prefix, or None."""
        found = re.search(rf"^toxiagent_{re.escape(series)} (\S+)$", self.text("/metrics"), re.MULTILINE)
        return found and float(found[1])

    def cli(self, *words):
        token = ["--token", self.token] if self.token else []
        command = [BINARY, *map(str, words), "--admin", self.admin, *token]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=120)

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


def agent(name, *arguments):
    """The command of one of the test agents. All but those on an SDK start in milliseconds."""
    flags = [] if name.startswith("sdk_") else ["-S", "-E"]
    return [sys.executable, *flags, str(ROOT / "tests" / "agents" / f"{name}.py"), *map(str, arguments)]


@dataclass
class Experiment:
    code: int
    output: str
    folder: Path

    @property
    def results(self):
        assert (self.folder / "results.json").exists(), self.output
        return json.loads((self.folder / "results.json").read_text())

    def check(self, fault, route=""):
        [found] = [each for each in self.results["checks"] if each["fault"] == fault and route in each["route"]]
        return found


class Shop(ThreadingHTTPServer):
    """A tool that charges, searches by POST, and has a job to poll. It honours Idempotency-Key."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), ShopHandler)
        self.url, self.charges, self.keys = f"http://127.0.0.1:{self.server_port}", [], {}
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, request, client_address):
        """The proxy cuts connections on purpose."""


class ShopHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        _, is_lookup, order = self.path.partition("/charges?order=")
        if is_lookup:
            return self.answer(200, [charge for charge in self.server.charges if charge.get("order") == order])
        if self.path == "/catalogue":
            return self.answer(200, {"hits": ["a red kettle", "a blue kettle"]})
        self.answer(200, {"state": "done", "price": 1990})

    def do_POST(self):
        sent = self.rfile.read(int(self.headers["Content-Length"]))
        body = json.loads(sent) if sent.startswith(b"{") else {}
        key = self.headers["Idempotency-Key"] or body.get("idempotency_key")
        if not self.path.endswith("/charges"):
            return self.answer(200, {"hits": ["a red kettle", "a blue kettle"]})
        with self.server.lock:
            if not key or key not in self.server.keys:
                self.server.charges.append(body)
                self.server.keys[key] = {"id": f"ch_{len(self.server.charges)}", "paid": True}
            charge = self.server.keys[key]
        self.answer(201, charge)

    def answer(self, status, body):
        text = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass
