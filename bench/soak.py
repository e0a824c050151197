"""Mixed traffic with every toxic toggling, reloads, scrapes, clients that vanish and an upstream that restarts.

A third of the clients go through a forward proxy. The server keeps a state file and exports traces.
"""

import argparse
import collections
import contextlib
import http.client
import json
import random
import re
import socket
import ssl
import statistics
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import rig
from collector import Collector
from rig import CHAT, Running, chat_body

CLIENTS = 12
# The forward proxy maps these to the origin and to the mock.
ORIGIN_HOST, MOCK_HOST = "origin.test", "mock.test"
# A client with a host goes through the forward proxy.
CLIENT_HOSTS = [None, None, None, None, ORIGIN_HOST, MOCK_HOST]
CONVERSE = {"messages": [{"role": "user", "content": [{"text": "Pay 12."}]}]}
TOOL_CALL = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "tools/call",
    "params": {"name": "charge", "arguments": {"amount": 1}},
}
WITH_TOOLS = {
    "model": "m",
    "max_tokens": 99,
    "stream": True,
    "messages": [{"role": "user", "content": "Pay 12."}],
    "tools": [{"name": "pay", "input_schema": {"properties": {"n": {"type": "integer"}}, "required": ["n"]}}],
}
CALL = {"id": "c", "type": "function", "function": {"name": "pay", "arguments": "{}"}}
WITH_RESULT = {
    "model": "m",
    "messages": [
        {"role": "user", "content": "Pay 12."},
        {"role": "assistant", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c", "content": '{"paid": 12}'},
    ],
}
REQUESTS = [
    (CHAT, json.dumps(WITH_RESULT).encode()),
    (CHAT, chat_body(1000)),
    (CHAT, chat_body(50_000)),
    (f"{CHAT}?events=10", chat_body(1000, streamed=True)),
    ("/orders/17", b'{"amount": 3}'),
    ("/mock/v1/messages", json.dumps(WITH_TOOLS).encode()),
    ("/mock/model/m/converse", json.dumps(CONVERSE).encode()),
    ("/mock/model/m/converse-stream", json.dumps(CONVERSE).encode()),
    ("/mock/mcp", json.dumps(TOOL_CALL).encode()),
    ("/mock/mcp", json.dumps({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}).encode()),
]
# These need a WebSocket, and MCP on standard input, which the mix lacks.
OUT_OF_REACH = {"websocket_drop", "mcp_noise"}
# Those that need attributes to do anything, or to end soon. Every other type gets a mode at random, if it has modes.
ATTRIBUTES: dict[str, dict[str, Any]] = {
    "latency": {"latency": 20, "jitter": 10},
    "bandwidth": {"rate": 2000},
    "timeout": {"timeout": 50},
    "slow_close": {"delay": 20},
    "slicer": {"average_size": 300},
    "limit_data": {"bytes": 400},
    "limit_time": {"time": "5ms"},
    "packet_loss": {"loss_rate": 0.3},
    "slow_stream": {"first_token": "20ms"},
    "usage_limit": {"requests": 20, "per": "1s"},
    "patch": {"set_headers": {"x-patched": "1"}},
    "bad_answer": {"mode": "wrong_types"},
    "odd_reply": {"mode": "reasoning"},
    "odd_result": {"mode": "notification"},
    "one_of": {"toxics": [{"type": "rate_limit"}, {"type": "hang"}]},
}


def host_of(path: str) -> str:
    return MOCK_HOST if path.startswith("/mock/") else ORIGIN_HOST


class Soak:
    def __init__(self, proxy: Running, folder: Path, forward_port: int, collector: Collector) -> None:
        self.proxy, self.stop = proxy, threading.Event()
        self.folder, self.forward_port, self.collector = folder, forward_port, collector
        self.healthy: set[tuple[str, str]] = set()
        self.sent = [0] * CLIENTS
        self.unexplained: list[dict[str, Any]] = []
        self.injected: collections.Counter[str] = collections.Counter()
        self.restarts: list[tuple[int, int]] = []
        self.last_id = 0

    def connection(self, host: str | None) -> http.client.HTTPConnection:
        if host is None:
            return http.client.HTTPConnection("127.0.0.1", self.proxy.port, timeout=1)
        trust = ssl.create_default_context(cafile=self.folder / "certs/forward-ca.pem")
        tunnelled = http.client.HTTPSConnection("127.0.0.1", self.forward_port, timeout=1, context=trust)
        tunnelled.set_tunnel(host)
        return tunnelled

    def client(self, number: int) -> None:
        dice = random.Random(number)
        host = CLIENT_HOSTS[number % len(CLIENT_HOSTS)]
        connection = self.connection(host)
        requests = [(path, body) for path, body in REQUESTS if host in (None, host_of(path))]
        while not self.stop.wait(0.005):
            path, body = dice.choice(requests)
            agent = dice.randrange(5000)
            headers = {"x-agent-id": f"a{agent}", "authorization": f"Bearer key-{agent % 50}"}
            if "mcp" in path:
                headers["mcp-session-id"] = "s"
            try:
                connection.request("POST", path, body, headers)
                self.sent[number] += 1
                reply = connection.getresponse()
                if dice.random() < 0.05:
                    connection.sock and connection.sock.setsockopt(
                        socket.SOL_SOCKET, socket.SO_LINGER, bytes([1, 0, 0, 0, 0, 0, 0, 0])
                    )
                    connection.close()
                else:
                    reply.read()
            except (OSError, http.client.HTTPException):
                connection.close()
        connection.close()

    def read_journal(self) -> None:
        for exchange in json.loads(self.proxy.api("GET", f"/journal?since={self.last_id}")):
            self.last_id = exchange["id"]
            self.injected.update(toxic["type"] for toxic in exchange["toxics"])
            if exchange["outcome"] == "ok":
                self.healthy.add((exchange["proxy"], exchange["path"]))
            if exchange["cause"] in ("upstream", "proxy") and not exchange["toxics"]:
                self.unexplained.append(exchange)

    def counted(self) -> int:
        return sum(
            int(count)
            for count in re.findall(r"(?m)^toxiagent_requests_total\S* ?.*} (\d+)$", self.proxy.api("GET", "/metrics"))
        )


def toxic_types(profile: str) -> dict[str, dict[str, Any]]:
    schema = json.loads(
        subprocess.run([rig.TARGET / profile / "toxiagent", "schema"], check=True, capture_output=True).stdout
    )
    types = {}
    for condition in schema["$defs"]["ToxicSpec"]["allOf"]:
        kind, name = (
            condition["if"]["properties"]["type"]["const"],
            condition["then"]["properties"]["attributes"]["$ref"],
        )
        has_modes = "mode" in schema["$defs"][name.split("/")[-1]].get("properties", {})
        types[kind] = ATTRIBUTES.get(kind, {"mode": "any"} if has_modes else {})
    return types


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--profile", default="release")
    arguments = parser.parse_args()
    types, port, dice = toxic_types(arguments.profile), rig.free_port(), random.Random(0)
    toxics = [
        {"name": kind, "type": kind, "toxicity": 0.1, "attributes": attributes} for kind, attributes in types.items()
    ]
    keys = {"toxics": toxics, "routes": [{"name": "mock", "match": {"path": "/mock/*"}, "upstream": "mock"}]}
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as upstream:
        folder = Path(name)
        upstream.enter_context(rig.origin(folder, arguments.profile, port, None))
        origin, forward_port, collector = f"http://127.0.0.1:{port}", rig.free_port(), Collector()
        forward = {
            "name": "forward",
            "listen": f"127.0.0.1:{forward_port}",
            "upstream": "forward",
            "hosts": {ORIGIN_HOST: origin, MOCK_HOST: "mock"},
            "toxics": toxics,
        }
        beside = {"proxies": [forward], "state": "state.json", "otlp": {"endpoint": collector.endpoint}}
        with rig.toxiagent(folder, origin, keys, arguments.profile, workers=2, beside=beside) as proxy:
            # The admin API answers once every proxy is up.
            proxy.api("GET", "/proxies")
            soak = Soak(proxy, folder, forward_port, collector)
            config, samples = folder / f"{proxy.port}.json", []
            clients = [threading.Thread(target=soak.client, args=[number]) for number in range(CLIENTS)]
            for client in clients:
                client.start()
            start, step = time.monotonic(), 0
            try:
                while (elapsed := time.monotonic() - start) < arguments.seconds:
                    step += 1
                    toxic = f"/proxies/{dice.choice(['p', 'forward'])}/toxics/{dice.choice(list(types))}"
                    proxy.api("PATCH", toxic, {"enabled": dice.random() < 0.6})
                    soak.read_journal()
                    if step % 10 == 0:
                        soak.counted()
                        samples.append((proxy.resident_kib() / 1024, proxy.descriptors()))
                        config.write_text(
                            json.dumps(json.loads(config.read_text()) | {"chaos": {"level": dice.uniform(0.5, 1.5)}})
                        )
                    if elapsed > (len(soak.restarts) + 1) * arguments.seconds / 4:
                        before = soak.last_id
                        upstream.close()
                        upstream.enter_context(rig.origin(folder, arguments.profile, port, None))
                        # An exchange that the restart broke ends at the latest when its client gives up.
                        time.sleep(1.5)
                        soak.read_journal()
                        soak.restarts.append((before, soak.last_id))
                    time.sleep(0.1)
            finally:
                soak.stop.set()
                for client in clients:
                    client.join()
            deadline = time.monotonic() + 10
            while soak.counted() < sum(soak.sent) and time.monotonic() < deadline:
                time.sleep(0.1)
            soak.read_journal()
            judge(soak, samples, (folder / "log").read_text(), set(types), is_long=arguments.seconds >= 300)


def judge(soak: Soak, samples: list[tuple[float, int]], log: str, types: set[str], is_long: bool) -> None:
    """Memory is compared only in a long soak: in a short one the journal and the table of calls are still filling."""
    quarter = len(samples) // 4
    (memory_before, open_before), (memory_after, open_after) = (
        [statistics.median(column) for column in zip(*part, strict=True)]
        for part in [samples[quarter : 2 * quarter], samples[-quarter:]]
    )
    unexplained = [
        each for each in soak.unexplained if not any(first < each["id"] <= last for first, last in soak.restarts)
    ]
    modes = {(name, path.partition("?")[0]) for name in ["p", "forward"] for path, _ in REQUESTS}
    unserved = modes - {(name, path.partition("?")[0]) for name, path in soak.healthy}
    is_state_lost = re.search(r"(?m)^toxiagent_state_write_failures_total [1-9]", soak.proxy.api("GET", "/metrics"))
    idle = types - set(soak.injected) - {"one_of", "noop"} - OUT_OF_REACH
    print(f"{sum(soak.sent)} requests sent, {soak.counted()} counted")
    print(f"{soak.injected.total()} faults of {len(soak.injected)} types")
    print("never fired:", ", ".join(sorted(types - set(soak.injected))))
    print(f"{soak.collector.spans} spans exported")
    print(f"second quarter: {memory_before:.1f} MiB, {open_before:.0f} descriptors")
    print(f"last quarter: {memory_after:.1f} MiB, {open_after:.0f} descriptors")
    problems = {
        "it panicked or ended": "panicked" in log or soak.proxy.process.poll() is not None,
        "the config was never reloaded": "reloaded the config" not in log,
        "requests_total is not the number sent": soak.counted() != sum(soak.sent),
        f"failures that nothing explains: {unexplained[:3]}": bool(unexplained),
        f"these were never served: {unserved}": is_long and bool(unserved),
        "the forward proxy served nothing": all(name != "forward" for name, _ in soak.healthy),
        "no span was exported": soak.collector.spans == 0,
        "the state file was not written": bool(is_state_lost) or not (soak.folder / "state.json").exists(),
        "descriptors grew": open_after > open_before + 4 * CLIENTS,
        "memory grew": is_long and memory_after > memory_before * 1.1,
        f"these never fired: {idle}": is_long and bool(idle),
    }
    if any(problems.values()):
        raise SystemExit("\n".join(problem for problem, is_there in problems.items() if is_there))


if __name__ == "__main__":
    main()
