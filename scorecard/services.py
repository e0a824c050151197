"""Programs that listen on a port for as long as an entry is staged."""

import contextlib
import socket
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

START_SECONDS = 60


@dataclass(frozen=True)
class Service:
    name: str
    command: tuple[str, ...]
    port: int
    variables: dict[str, str] = field(default_factory=dict)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(service: Service, home: Path, variables: dict[str, str], log: Path) -> Iterator[None]:
    with log.open("w") as output:
        process = subprocess.Popen(
            service.command,
            cwd=home,
            env=variables | service.variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not is_listening(service.port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{service.name} did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.1)
        yield
    finally:
        process.kill()
        process.wait()
