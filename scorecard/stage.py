"""Installs an entry's packages, and runs toxiagent on the entry with a scratch home and a shop to call."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from entries import AGENTS, Entry, Environment

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).resolve().parents[1] / "target")).resolve()
BINARY = TARGET / "debug/toxiagent"
FOLDER = TARGET / "scorecard"
# Most SDKs wait for ten minutes, so a hang gets the same warning after 8 s as after 30.
CONFIG = "findings: {hang: 8s}"
QUIET = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OTEL_SDK_DISABLED": "true",
}


def folder_of(environment: Environment) -> Path:
    return FOLDER / "environments" / environment.name


def install(environment: Environment) -> None:
    folder = folder_of(environment)
    receipt = folder / "installed.json"
    wanted = json.dumps([environment.pip, environment.npm])
    if receipt.exists() and receipt.read_text() == wanted:
        return
    folder.mkdir(parents=True, exist_ok=True)
    if environment.pip:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *environment.pip], check=True)
    else:
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, *environment.npm], check=True)
    receipt.write_text(wanted)


class Shop(ThreadingHTTPServer):
    """A tool that has orders to read, and takes charges."""

    daemon_threads = True
    request_queue_size = 128

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The proxy cuts connections on purpose."""


class ShopHandler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.answer(200, {"cents": 1990, "items": ["a red kettle"]})

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(201, {"id": "ch_1", "status": "paid"})

    def answer(self, status: int, body: dict[str, Any]) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: Any) -> None:
        """The trials' own logs say what was sent."""


@dataclass
class Stage:
    entry: Entry
    home: Path
    shop: Shop

    def toxiagent(self, out: Path, *arguments: str) -> None:
        """Runs an experiment, and leaves its results in `out`."""
        entry = self.entry
        packages = folder_of(entry.environment)
        shutil.rmtree(out, ignore_errors=True)
        flags = [*entry.flags, "--config", "config.yaml", "--workdir", "work", "--reply", entry.reply]
        if entry.uses_shop:
            flags += ["--tool", f"SHOP_URL=http://127.0.0.1:{self.shop.server_port}"]
        # Node looks for packages beside the script.
        command = [str(packages / word) if word.endswith(".mjs") else word for word in entry.command]
        path = os.pathsep.join([str(packages / "bin"), str(packages / "node_modules/.bin"), os.environ["PATH"]])
        finished = subprocess.run(
            [str(BINARY), *arguments, *flags, "--seed", "1", "--out", str(out), "--", *command],
            cwd=self.home,
            env={"HOME": str(self.home), "LANG": "C.UTF-8", "PATH": path, **QUIET},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if not (out / "results.json").exists():
            raise SystemExit(f"{entry.name} gave no results:\n{finished.stderr[-2000:]}")


@contextlib.contextmanager
def staged(entry: Entry) -> Iterator[Stage]:
    with tempfile.TemporaryDirectory() as name, Shop(("127.0.0.1", 0), ShopHandler) as shop:
        home = Path(name)
        (home / "config.yaml").write_text(CONFIG)
        (home / "work").mkdir()
        for file, text in entry.files.items():
            (home / "work" / file).write_text(text)
        for script in (word for word in entry.command if word.endswith(".mjs")):
            shutil.copy(AGENTS / script, folder_of(entry.environment))
        threading.Thread(target=shop.serve_forever, daemon=True).start()
        try:
            yield Stage(entry, home, shop)
        finally:
            shop.shutdown()
