"""Starts the origin and the proxies, and reads what they cost from /proc."""

import contextlib
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

TARGET = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).resolve().parents[1] / "target")).resolve()
CORES = sorted(os.sched_getaffinity(0))
# The proxy under test has one core to itself. The origin and the load share another.
PROXY_CORE, LOAD_CORE = CORES[0], CORES[-1]
CHAT = "/v1/chat/completions"

resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


def chat_body(size: int, streamed: bool = False) -> bytes:
    """A history of about `size` bytes, with the quotes and line ends that real prompts have."""
    text = 'Where is order 4417? The note said "leave it at the door", and nobody was at home that day.\n' * 2
    turns = [{"role": ["user", "assistant"][index % 2], "content": text} for index in range(size // 225 | 1)]
    return json.dumps({"model": "gpt-4o-mini", "messages": turns, "stream": streamed}).encode()


_given_ports: set[int] = set()


def free_port() -> int:
    """Never the same port twice, since several are picked before the first of them is bound."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = int(probe.getsockname()[1])
        if port not in _given_ports:
            _given_ports.add(port)
            return port


@dataclass
class Running:
    process: subprocess.Popen[bytes]
    port: int
    admin: int = 0

    def thread_seconds(self) -> dict[str, float]:
        tasks = Path(f"/proc/{self.process.pid}/task").iterdir()
        return {
            f"{(task / 'comm').read_text().strip()} {task.name}": int((task / "schedstat").read_text().split()[0]) / 1e9
            for task in tasks
        }

    def cpu_seconds(self) -> float:
        return sum(self.thread_seconds().values())

    def resident_kib(self) -> int:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmRSS:")[1].split()[0])

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def api(self, method: str, path: str, body: Any = None) -> str:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"http://127.0.0.1:{self.admin}{path}", data, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=30) as reply:
            return str(reply.read().decode())


_wrapper: list[str] = []


@contextlib.contextmanager
def wrapped_in(*command: str) -> Iterator[None]:
    """The programs that are started meanwhile run under `command`."""
    _wrapper[:] = command
    try:
        yield
    finally:
        _wrapper.clear()


@contextlib.contextmanager
def running(command: list[Any], port: int, folder: Path, core: int | str | None, admin: int = 0) -> Iterator[Running]:
    pinned = [*([] if core is None else ["taskset", "-c", core]), *_wrapper, *command]
    environment = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin"}
    with (folder / "log").open("a") as log:
        process = subprocess.Popen(list(map(str, pinned)), cwd=folder, stdout=log, stderr=log, env=environment)
    try:
        deadline = time.monotonic() + 30
        while not listens(port):
            if process.poll() is not None or time.monotonic() > deadline:
                raise SystemExit(f"{command[0]} did not start:\n{(folder / 'log').read_text()[-2000:]}")
            time.sleep(0.001)
        yield Running(process, port, admin)
    finally:
        process.send_signal(signal.SIGKILL)
        process.wait()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def origin(
    folder: Path, profile: str, port: int, core: int | None = LOAD_CORE
) -> contextlib.AbstractContextManager[Running]:
    return running([TARGET / profile / "examples/bench-origin", f"127.0.0.1:{port}"], port, folder, core)


def toxiagent(
    folder: Path,
    upstream: str,
    keys: dict[str, Any],
    profile: str = "release",
    workers: int = 1,
    beside: dict[str, Any] | None = None,
) -> contextlib.AbstractContextManager[Running]:
    """With its default SLOs, journal and metrics. `keys` are the proxy's, and `beside` is more of the config."""
    beside = beside or {}
    port, admin = free_port(), free_port()
    config = {
        **beside,
        "admin": {"listen": f"127.0.0.1:{admin}"},
        "proxies": [
            {"name": "p", "listen": f"127.0.0.1:{port}", "upstream": upstream, **keys},
            *beside.get("proxies", []),
        ],
    }
    (folder / f"{port}.json").write_text(json.dumps(config))
    command = [TARGET / profile / "toxiagent", "serve", "--config", f"{port}.json", "--workers", workers]
    return running(command, port, folder, PROXY_CORE if workers == 1 else ",".join(map(str, CORES)), admin)


def nginx(folder: Path, upstream: int, mode: str) -> contextlib.AbstractContextManager[Running]:
    port = free_port()
    tls = (
        "ssl; ssl_protocols TLSv1.3; ssl_certificate localhost.pem; ssl_certificate_key localhost-key.pem"
        if mode == "tls"
        else ""
    )
    temporary = " ".join(f"{kind}_temp_path tmp;" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
    (folder / f"{port}.conf").write_text(f"""
        daemon off; master_process off; pid {port}.pid; error_log stderr;
        events {{ worker_connections 16000; }}
        http {{
            access_log off; keepalive_requests 100000000; {temporary}
            upstream origin {{ server 127.0.0.1:{upstream}; keepalive 1024; keepalive_requests 100000000; }}
            server {{
                listen 127.0.0.1:{port} backlog=4096 {tls};
                client_body_buffer_size 120k; client_max_body_size 0;
                location / {{
                    proxy_pass http://origin; proxy_http_version 1.1; proxy_set_header Connection "";
                    proxy_buffering off; proxy_request_buffering off;
                }}
            }}
        }}""")
    return running(["nginx", "-p", folder, "-c", f"{port}.conf", "-e", "stderr"], port, folder, PROXY_CORE)


def haproxy(folder: Path, upstream: int, mode: str) -> contextlib.AbstractContextManager[Running]:
    """Without `http-no-delay` it holds a stream's events back for 200 ms, and sends them together."""
    port = free_port()
    (folder / "both.pem").write_text(
        (folder / "localhost.pem").read_text() + (folder / "localhost-key.pem").read_text()
    )
    (folder / f"{port}.cfg").write_text(f"""
        global
            nbthread 1
            maxconn 6000
        listen proxy
            mode {"tcp" if mode == "tcp" else "http"}
            {"" if mode == "tcp" else "http-reuse always"}
            {"option http-no-delay" if mode == "sse" else ""}
            timeout connect 10s
            timeout client 5m
            timeout server 5m
            bind 127.0.0.1:{port} {"ssl crt both.pem" if mode == "tls" else ""}
            server origin 127.0.0.1:{upstream}\n""")
    return running(["haproxy", "-db", "-f", f"{port}.cfg"], port, folder, PROXY_CORE)


def bare_hyper(folder: Path, upstream: int) -> contextlib.AbstractContextManager[Running]:
    port = free_port()
    command = [TARGET / "release/examples/bench-bare", f"127.0.0.1:{port}", f"127.0.0.1:{upstream}"]
    return running(command, port, folder, PROXY_CORE)


def tunnel(folder: Path, listen: int, port: int, host: str | None) -> contextlib.AbstractContextManager[Running]:
    command = [sys.executable, Path(__file__).resolve().with_name("tunnel.py"), listen, port]
    return running([*command, *(["--host", host] if host else [])], listen, folder, LOAD_CORE)


def toxiproxy(folder: Path, upstream: int) -> contextlib.AbstractContextManager[Running]:
    port = free_port()
    (folder / f"{port}.json").write_text(
        json.dumps([{"name": "p", "listen": f"127.0.0.1:{port}", "upstream": f"127.0.0.1:{upstream}"}])
    )
    return running(["toxiproxy-server", "-port", free_port(), "-config", f"{port}.json"], port, folder, PROXY_CORE)
