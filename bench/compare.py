"""Measures toxiagent beside nginx and HAProxy, in shuffled and interleaved rounds, and prints ratios."""

import argparse
import contextlib
import os
import random
import re
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import rig
from rig import CHAT, Running, chat_body

EVENTS = 100
# Measured beside the peers, but not one of them.
FLOOR = "bare hyper"


@dataclass
class Load:
    size: int = 1000
    query: str = ""
    connections: int = 64
    scheme: str = "http"
    agents: int = 0


class Bench:
    def __init__(self, folder: Path, rounds: int, origin: int) -> None:
        self.folder, self.rounds, self.origin, self.upstream = folder, rounds, origin, f"http://127.0.0.1:{origin}"

    def cost(self, proxy: Running, load: Load) -> float:
        """The proxy's CPU time for one request, in microseconds."""
        (self.folder / "body").write_bytes(chat_body(load.size, "events" in load.query))
        script = 'wrk.method = "POST"; wrk.body = io.open("body"):read("*a")\n'
        script += 'wrk.headers["Content-Type"] = "application/json"\n'
        script += 'wrk.headers["Authorization"] = "Bearer sk-0123456789abcdef"\n'
        if load.agents:
            script += "n = 0; request = function() n = n + 1\n"
            script += f'wrk.headers["x-agent-id"] = "a" .. n % {load.agents}; return wrk.format() end'
        (self.folder / "load.lua").write_text(script)
        url, seconds = (
            f"{load.scheme}://127.0.0.1:{proxy.port}{CHAT}{load.query}",
            1 if 2 < load.connections <= 500 else 3,
        )
        command = ["wrk", "-t1", f"-c{load.connections}", f"-d{seconds}s", "--timeout", "20s", "-s", "load.lua", url]
        before = proxy.cpu_seconds()
        output = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=True).stdout
        spent, done = proxy.cpu_seconds() - before, re.search(r"([1-9]\d*) requests in", output)
        if not done or "Non-2xx" in output or "Socket errors" in output:
            raise SystemExit(f"The load failed:\n{output}")
        return spent * 1e6 / int(done[1])

    def race(
        self, title: str, target: str, runs: dict[str, tuple[Running, Load]], scale: float = 1, unit: str = "µs"
    ) -> None:
        """The first of `runs` against the cheapest of the others, by the median of their ratios in each round."""
        costs: dict[str, list[float]] = {name: [] for name in runs}
        for number in range(self.rounds + 1):
            for name in random.sample(list(runs), len(runs)):
                cost = self.cost(*runs[name]) * scale
                # The first round only warms up.
                costs[name] += [cost] * bool(number)
        ours, *others = (name for name in costs if name != FLOOR)
        best = min(others, key=lambda name: statistics.median(costs[name]))
        low, middle, high = statistics.quantiles(
            [a / b for a, b in zip(costs[ours], costs[best], strict=True)], method="inclusive"
        )
        each = ", ".join(f"{name} {statistics.median(values):.1f}" for name, values in costs.items())
        row(title, target, f"{middle:.2f}× ({low:.2f} to {high:.2f})", f"{each} {unit}")

    def peers(self, stack: contextlib.ExitStack, mode: str) -> dict[str, Running]:
        keys = {"tls": {"cert": "localhost.pem", "key": "localhost-key.pem"}} if mode == "tls" else {}
        starting = {
            "toxiagent": rig.toxiagent(
                self.folder, f"127.0.0.1:{self.origin}" if mode == "tcp" else self.upstream, keys
            )
        }
        starting["HAProxy"] = rig.haproxy(self.folder, self.origin, mode)
        if mode != "tcp":
            starting["nginx"] = rig.nginx(self.folder, self.origin, mode)
        if mode in ("http", "sse"):
            starting[FLOOR] = rig.bare_hyper(self.folder, self.origin)
        if mode != "tls" and shutil.which("toxiproxy-server"):
            starting["Toxiproxy"] = rig.toxiproxy(self.folder, self.origin)
        return {name: stack.enter_context(each) for name, each in starting.items()}

    def against_peers(self) -> None:
        for title, target, mode, load, scale, unit in [
            ("CPU per 1 KB request", "≤ 1.2×", "http", Load(), 1, "µs"),
            ("CPU per 100 KB request", "≤ 1.2×", "http", Load(100_000), 1, "µs"),
            ("The same with TLS, 1 KB", "≤ 1.0×", "tls", Load(scheme="https"), 1, "µs"),
            ("The same with TLS, 100 KB", "≤ 1.0×", "tls", Load(100_000, scheme="https"), 1, "µs"),
            ("CPU per SSE event", "≤ 1.15×", "sse", Load(query=f"?events={EVENTS}", connections=32), 1 / EVENTS, "µs"),
            (
                "CPU per GiB in TCP mode",
                "≤ 1.25×",
                "tcp",
                Load(query="?bytes=1000000", connections=8),
                2**30 / 1e9,
                "ms",
            ),
        ]:
            with contextlib.ExitStack() as stack:
                self.race(
                    title, target, {name: (proxy, load) for name, proxy in self.peers(stack, mode).items()}, scale, unit
                )

    def forward_proxy(self) -> None:
        """Both are loaded through the same relay, so that their requests come at the same pace."""
        ways: dict[str, tuple[str, dict[str, Any]]] = {
            "forward": ("forward", {"hosts": {"127.0.0.1": self.upstream}}),
            "TLS": (self.upstream, {"tls": {"cert": "localhost.pem", "key": "localhost-key.pem"}}),
        }
        with contextlib.ExitStack() as stack:
            runs = {}
            for name, (upstream, keys) in ways.items():
                proxy = stack.enter_context(rig.toxiagent(self.folder, upstream, keys))
                port = rig.free_port()
                host = f"127.0.0.1:{port}" if upstream == "forward" else None
                stack.enter_context(rig.tunnel(self.folder, port, proxy.port, host))
                runs[name] = (Running(proxy.process, port), Load(scheme="https"))
            self.race("Through the forward proxy, over TLS alone", "≤ 1.1×", runs)

    def workers(self) -> None:
        with contextlib.ExitStack() as stack:
            runs = {
                name: (stack.enter_context(rig.toxiagent(self.folder, self.upstream, {}, workers=count)), Load())
                for name, count in [("two", 2), ("one", 1)]
            }
            self.race("Two workers, over one", "≤ 1.1×", runs)

    def against_itself(self, title: str, target: str, runs: dict[str, tuple[dict[str, Any], Load]]) -> None:
        with contextlib.ExitStack() as stack:
            started = {
                name: (stack.enter_context(rig.toxiagent(self.folder, self.upstream, keys)), load)
                for name, (keys, load) in runs.items()
            }
            self.race(title, target, started)

    def toxics(self) -> None:
        self.against_itself(
            "100 toxics, none matching", "≤ 1.1×", {"with": (idle_toxics(100), Load()), "idle": ({}, Load())}
        )
        loads: dict[str, Callable[[int], Load]] = {
            "hallucination": lambda size: Load(query=f"?bytes={size}", connections=2),
            "truncate_context": lambda size: Load(size, connections=2),
        }
        for kind, sized in loads.items():
            keys = {"toxics": [{"type": kind}]}
            self.against_itself(
                f"`{kind}` on every 1 KB request", "≤ 2×", {"with": (keys, Load()), "idle": ({}, Load())}
            )
            self.against_itself(
                "The same at 10 MB, over 100 KB",
                "about 100×",
                {"10 MB": (keys, sized(10_000_000)), "100 KB": (keys, sized(100_000))},
            )

    def scaling(self) -> None:
        """Per request, so at most 10× means that ten times as many cost at most ten times as much."""
        runs: dict[str, Callable[[int], tuple[dict[str, Any], Load]]] = {
            "connections": lambda count: ({}, Load(connections=count)),
            "routes": lambda count: (
                {"routes": [{"name": f"r{n}", "match": {"path": f"/r{n}/*"}} for n in range(count)]},
                Load(),
            ),
            "toxics": lambda count: (idle_toxics(count), Load()),
            "agents": lambda count: ({}, Load(agents=count)),
        }
        for what, run in runs.items():
            self.against_itself(f"1,000 {what}, over 100", "≤ 10×", {"1,000": run(1000), "100": run(100)})
        loads: dict[str, Callable[[Running], object]] = {
            "5,000 connections": lambda proxy: self.cost(proxy, Load(connections=5000)),
            "one HTTP/2 connection with 64 streams": self.multiplex,
        }
        for what, load in loads.items():
            with rig.toxiagent(self.folder, self.upstream, {"upstream_protocol": "http1"}, workers=2) as proxy:
                load(proxy)
                busy = [seconds for name, seconds in proxy.thread_seconds().items() if name.startswith("worker")]
            row(f"Two workers' shares of {what}", "spread", " and ".join(f"{each / sum(busy):.0%}" for each in busy))

    def multiplex(self, proxy: Running) -> None:
        (self.folder / "body").write_bytes(chat_body(1000))
        command = ["h2load", "-n20000", "-c1", "-m64", "--data=body", f"http://127.0.0.1:{proxy.port}{CHAT}"]
        output = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=True).stdout
        if "20000 2xx" not in output:
            raise SystemExit(f"The load failed:\n{output}")

    def memory(self) -> None:
        for size in [1000, 100_000]:
            request, each = raw_request("?hold", chat_body(size, streamed=True)), {}
            with contextlib.ExitStack() as stack:
                for name, proxy in self.peers(stack, "sse").items():
                    before = proxy.resident_kib()
                    with contextlib.ExitStack() as streams:
                        for _ in range(5000):
                            stream = streams.enter_context(
                                socket.create_connection(("127.0.0.1", proxy.port), timeout=30)
                            )
                            stream.sendall(request)
                            if not stream.recv(4096).startswith(b"HTTP/1.1 200"):
                                raise SystemExit(f"{name} refused a stream")
                        each[name] = (proxy.resident_kib() - before) / 5000
            figures = ", ".join(f"{name} {kib:.0f}" for name, kib in each.items())
            row(f"Memory per open stream, after {size // 1000} KB", "≤ 40 KiB", f"{each['toxiagent']:.0f} KiB", figures)

    def timing(self) -> None:
        def round_trips(port: int, count: int, pause: float = 0) -> list[float]:
            request, times = raw_request("", chat_body(1000)), []
            with socket.create_connection(("127.0.0.1", port), timeout=30) as connection:
                for _ in range(count):
                    time.sleep(pause)
                    start, reply = time.perf_counter(), b""
                    connection.sendall(request)
                    while not reply.endswith(b"}"):
                        reply += connection.recv(4096) or sys.exit("The proxy closed the connection.")
                    times.append((time.perf_counter() - start) * 1000)
            return times

        toxics = {"toxics": [{"type": "latency", "attributes": {"latency": 50}}]}
        for mode, upstream in [("HTTP", self.upstream), ("TCP", f"127.0.0.1:{self.origin}")]:
            with rig.toxiagent(self.folder, upstream, toxics) as proxy:
                late = [took - 50 for took in round_trips(proxy.port, 100)]
            with rig.toxiagent(self.folder, upstream, {}) as proxy:
                bare = statistics.median(round_trips(proxy.port, 100, pause=0.05))
            title, median = f"Error of a 50 ms `latency` on {mode}, round trip included", statistics.median(late)
            row(title, "never early; under 1 ms", f"{median:.2f} ms", f"least {min(late):.2f}, no toxic {bare:.2f} ms")
        starts = []
        for _ in range(9):
            start = time.perf_counter()
            with rig.toxiagent(self.folder, self.upstream, {}) as proxy:
                round_trips(proxy.port, 1)
                starts.append((time.perf_counter() - start) * 1000)
                idle = proxy.resident_kib() / 1024
        row("Idle memory", "≤ 20 MiB", f"{idle:.0f} MiB")
        row("Start to first reply", "≤ 50 ms", f"{statistics.median(starts):.0f} ms")


def row(measure: str, target: str, result: str, detail: str = "") -> None:
    print(f"| {measure} | {target} | {result} | {detail} |", flush=True)


def raw_request(query: str, body: bytes) -> bytes:
    return f"POST {CHAT}{query} HTTP/1.1\r\nHost: h\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body


def idle_toxics(count: int) -> dict[str, Any]:
    return {"toxics": [{"name": f"t{n}", "type": "error", "match": {"path": f"/v1/tool{n}/*"}} for n in range(count)]}


def main() -> None:
    parts = ["timing", "against_peers", "forward_proxy", "workers", "toxics", "scaling", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {rig.LOAD_CORE})
    with tempfile.TemporaryDirectory() as name, rig.origin(Path(name), "release", rig.free_port()) as origin:
        subprocess.run([rig.TARGET / "release/toxiagent", "certs", "--dir", name], check=True, capture_output=True)
        print("| Measure | Target | Result (middle half of the rounds) | Medians |\n|---|---|---|---|")
        for part in arguments.only:
            getattr(Bench(Path(name), arguments.rounds, origin.port), part)()


if __name__ == "__main__":
    main()
