"""A server of one's own."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from toxiagent._client import Client, Proxy, ToxiagentError

# An exchange is recorded when it ends for the proxy, which can be just after it has for the client.
_QUIET = 0.05
_PATIENCE = 30
# Its input ends when this process does, even by a signal that leaves no time to clean up.
_GUARD = "import os, signal, sys; sys.stdin.read(); os.kill(int(sys.argv[1]), signal.SIGTERM)"


class Server(Client):
    """Runs `toxiagent serve` on free ports until it is closed. It reads histories and replies, as `check` does."""

    def __init__(self, seed: int | None = None) -> None:
        self.seed = secrets.randbelow(2**32) if seed is None else seed
        command = [_binary(), "serve", "--workers", "1"]
        self._folder = tempfile.TemporaryDirectory()
        config, log = Path(self._folder.name, "config.json"), Path(self._folder.name, "log")
        settings = {"seed": self.seed, "admin": {"listen": "127.0.0.1:0"}, "findings": {"deep": True}}
        config.write_text(json.dumps(settings))
        environment = {name: value for name, value in os.environ.items() if not name.startswith("TOXIAGENT_")}
        with log.open("w") as file:
            self._process = subprocess.Popen(
                [*command, "--config", str(config)], stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=environment
            )
        guard = [sys.executable, "-I", "-S", "-c", _GUARD, str(self._process.pid)]
        self._guard = subprocess.Popen(guard, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
        deadline = time.monotonic() + _PATIENCE
        while not (address := re.search(r"admin API: (\S+)\n", said := log.read_text())):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.close()
                raise ToxiagentError(f"toxiagent did not start: {said}")
            time.sleep(0.005)
        super().__init__(address[1])

    @cached_property
    def llm(self) -> Proxy:
        """A proxy to the built-in mock model."""
        return self.proxy("mock", name="llm")

    def assert_no_findings(self, severity: Literal["warn", "fail"] = "warn") -> None:
        """Raises AssertionError for any finding, or with `severity="fail"` only for one that is certain.

        Findings come from the traffic alone, so a cut reply that the agent passes on leaves none.
        """
        __tracebackhide__ = True
        if severity not in ("warn", "fail"):
            raise ValueError("severity must be 'warn' or 'fail'")
        self.settle()
        rates = self.call("GET", "/metrics/chaos")
        if not rates["requests"]:
            raise AssertionError("no request has gone through toxiagent: does the agent use the proxy's url?")
        seen = {(each["proxy"], each["route"]) for each in rates["by_route"]}
        lines = []
        for each in self.findings():
            line = "{severity} {kind} on {route}: {message} (exchanges {evidence}). {advice}".format(**each)
            # It may be only a warning because its route was not recognised as the write that it is.
            unused = [write for proxy, write in self._writes if proxy == each["proxy"] and (proxy, write) not in seen]
            if each["kind"] == "duplicate_write" and each["severity"] == "warn" and unused:
                lines.append(f"{line}\nno request matched `writes={unused}`")
            elif severity in ("warn", each["severity"]):
                lines.append(line)
        if lines:
            raise AssertionError("\n".join(lines))

    def settle(self) -> None:
        """Waits, for a second at most, until no more exchanges are ending."""
        latest = None
        for _ in range(20):
            if latest == (latest := self.call("GET", "/journal?limit=1")):
                return
            time.sleep(_QUIET)

    def close(self) -> None:
        for process in [self._guard, self._process]:
            with process:
                process.kill()
        self._folder.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _binary() -> str:
    """The wheel's own, even in an environment that is not activated."""
    places = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    if binary := os.environ.get("TOXIAGENT_BINARY") or shutil.which("toxiagent", path=places):
        return binary
    raise ToxiagentError("the toxiagent program is not on the PATH: name it in TOXIAGENT_BINARY")
