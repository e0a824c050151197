"""Installs an entry's packages, and runs toxiagent on the entry with a scratch home, a shop and its services."""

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
from pathlib import Path

from entries import AGENTS, ANSWER, MODEL_PORT, SHOP_PORT, SHOP_URL, Entry, Environment
from services import running
from shop import Shop

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).resolve().parents[1] / "target")).resolve()
BINARY = TARGET / "debug/toxiagent"
FOLDER = TARGET / "scorecard"
# Most SDKs wait for ten minutes, so a hang gets the same warning after 8 s as after 30.
CONFIG = "findings: {hang: 8s}"
MOCK_PROXY = {
    "name": "model",
    "listen": f"127.0.0.1:{MODEL_PORT}",
    "upstream": "mock",
    "mock": {"replies": [{"text": ANSWER}]},
}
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


@dataclass
class Stage:
    entry: Entry
    home: Path
    shop: Shop

    def variables(self) -> dict[str, str]:
        packages = folder_of(self.entry.environment)
        path = [str(packages / "bin"), str(packages / "node_modules/.bin"), str(BINARY.parent), os.environ["PATH"]]
        return {"HOME": str(self.home), "LANG": "C.UTF-8", "PATH": os.pathsep.join(path), **QUIET}

    def toxiagent(self, out: Path, *arguments: str) -> None:
        """Runs an experiment, and leaves its results in `out`."""
        entry = self.entry
        shutil.rmtree(out, ignore_errors=True)
        flags = [*entry.flags, "--config", "config.yaml", "--workdir", "work"]
        if entry.reply:
            flags += ["--reply", entry.reply]
        if entry.uses_shop:
            flags += ["--tool", f"SHOP_URL={SHOP_URL}"]
        # Node looks for packages beside the script.
        packages = folder_of(entry.environment)
        command = [str(packages / word) if word.endswith(".mjs") else word for word in entry.command]
        finished = subprocess.run(
            [str(BINARY), *arguments, *flags, "--seed", "1", "--out", str(out), "--", *command],
            cwd=self.home,
            env=self.variables(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if not (out / "results.json").exists():
            raise SystemExit(f"{entry.name} gave no results:\n{finished.stderr[-2000:]}")


@contextlib.contextmanager
def staged(entry: Entry) -> Iterator[Stage]:
    with tempfile.TemporaryDirectory() as name, Shop(SHOP_PORT) as shop, contextlib.ExitStack() as started:
        home = Path(name)
        (home / "config.yaml").write_text(CONFIG)
        (home / "mock.yaml").write_text(json.dumps({"proxies": [MOCK_PROXY]}))
        (home / "work").mkdir()
        for file, text in entry.files.items():
            (home / "work" / file).write_text(text)
        for script in (word for word in entry.command if word.endswith(".mjs")):
            shutil.copy(AGENTS / script, folder_of(entry.environment))
        threading.Thread(target=shop.serve_forever, daemon=True).start()
        started.callback(shop.shutdown)
        stage = Stage(entry, home, shop)
        (FOLDER / entry.name).mkdir(exist_ok=True)
        for service in entry.services:
            log = FOLDER / entry.name / f"{service.name}.log"
            started.enter_context(running(service, home, stage.variables(), log))
        yield stage
