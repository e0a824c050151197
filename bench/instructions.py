"""Counts the user-space instructions of a request and of a stream's event, with callgrind.

Unlike CPU time, the counts hardly move with the machine's load. Every thread is counted.
"""

import argparse
import contextlib
import re
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import rig
from rig import CHAT, Running, chat_body

CONNECTIONS = 16
WARM_UP = 500


@dataclass
class Load:
    title: str
    size: int
    requests: int
    events: int = 0


LOADS = {
    "small": Load("A 1 KB request", 1000, 2000),
    "large": Load("A 100 KB request", 100_000, 1000),
    # The request that opens a stream is under 1% of its cost.
    "event": Load("An SSE event", 1000, CONNECTIONS, events=1000),
}


def send(proxy: Running, folder: Path, load: Load, requests: int) -> None:
    (folder / "body").write_bytes(chat_body(load.size, streamed=load.events > 0))
    query = f"?events={load.events}" if load.events else ""
    headers = ["--header=Content-Type: application/json", "--header=Authorization: Bearer sk-0123456789abcdef"]
    url = f"http://127.0.0.1:{proxy.port}{CHAT}{query}"
    command = ["h2load", "--h1", f"-n{requests}", f"-c{CONNECTIONS}", "--data=body", *headers, url]
    output = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    if f" {requests} 2xx" not in output:
        raise SystemExit(f"The load failed:\n{output}")
    if proxy.admin:
        # This call waits until the judge's thread has dealt with those requests.
        proxy.api("GET", "/findings")


def count(proxy: Running, folder: Path, load: Load, keep: Path | None) -> float:
    def control(flag: str) -> None:
        subprocess.run(["callgrind_control", flag, str(proxy.process.pid)], capture_output=True, check=True)

    send(proxy, folder, load, min(WARM_UP, load.requests))
    control("--zero")
    send(proxy, folder, load, load.requests)
    control("--dump")
    profile = (folder / f"callgrind.out.{proxy.process.pid}.1").read_text()
    if keep:
        keep.write_text(profile)
    [total] = re.findall(r"^summary: (\d+)", profile, re.MULTILINE)
    return int(total) / load.requests / (load.events or 1)


def main() -> None:
    starters: dict[str, Callable[[Path, int], contextlib.AbstractContextManager[Running]]] = {
        "toxiagent": lambda folder, origin: rig.toxiagent(folder, f"http://127.0.0.1:{origin}", {}),
        "hyper": rig.bare_hyper,
        "nginx": lambda folder, origin: rig.nginx(folder, origin, "http"),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proxies", nargs="+", choices=starters, default=list(starters))
    parser.add_argument("--loads", nargs="+", choices=LOADS, default=list(LOADS))
    parser.add_argument("--profiles", type=Path, help="a folder that gets the profiles, for callgrind_annotate")
    options = parser.parse_args()
    print("| Instructions for |", " | ".join(options.proxies), "|\n|---" + "|---" * len(options.proxies) + "|")
    with tempfile.TemporaryDirectory() as name, rig.origin(Path(name), "release", rig.free_port()) as origin:
        folder = Path(name)
        for kind in options.loads:
            counts = []
            for each in options.proxies:
                keep = options.profiles and options.profiles / f"{each}-{kind}.out"
                with rig.wrapped_in("valgrind", "--tool=callgrind"), starters[each](folder, origin.port) as proxy:
                    counts.append(f"{count(proxy, folder, LOADS[kind], keep):,.0f}")
            print(f"| {LOADS[kind].title} |", " | ".join(counts), "|", flush=True)


if __name__ == "__main__":
    main()
