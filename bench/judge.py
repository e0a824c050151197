"""Measures the CPU that `toxiagent run` spends on an agent whose conversation grows with each call."""

import http.client
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.parse
from pathlib import Path

import rig

TURN_BYTES = 2000
ROUNDS = 3


def agent(calls: int, account: Path) -> None:
    """Sends the whole history each time, retries a 503, and writes down what it sent and spent."""
    base = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])
    connection = http.client.HTTPConnection(base.netloc)
    messages, sent = [], 0
    for number in range(calls):
        messages.append({"role": "user", "content": f"Where is order {number}? ".ljust(TURN_BYTES, "x")})
        body = json.dumps({"model": "m", "messages": messages})
        status = 503
        while status == 503:
            connection.request("POST", f"{base.path}/chat/completions", body, {"content-type": "application/json"})
            sent += len(body)
            reply = connection.getresponse()
            status, text = reply.status, reply.read()
        messages.append(json.loads(text)["choices"][0]["message"])
    print(messages[-1]["content"])
    with account.open("a") as lines:
        print(sent, time.process_time(), file=lines)


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost(calls: int) -> tuple[float, float]:
    """The megabytes that the agent sent, and the milliseconds of CPU that were not its own."""
    with tempfile.TemporaryDirectory() as folder:
        account = Path(folder) / "account"
        command = [
            str(rig.TARGET / "release/toxiagent"),
            "run",
            "--seed=1",
            "--toxic=error:status=503,toxicity=0.1",
            "--",
        ]
        before = children_seconds()
        ended = subprocess.run(
            [*command, sys.executable, Path(__file__).resolve(), str(calls), account], cwd=folder, capture_output=True
        )
        spent = children_seconds() - before
        if not account.exists():
            raise SystemExit(f"The agent did not finish:\n{ended.stderr.decode()}")
        runs = [line.split() for line in account.read_text().splitlines()]
    megabytes = sum(int(sent) for sent, _ in runs) / 1e6
    return megabytes, (spent - sum(float(seconds) for _, seconds in runs)) * 1000


def main() -> None:
    print("| Calls | MB sent | CPU in ms | For each MB |\n|---|---|---|---|")
    for calls in [30, 100, 300]:
        rounds = [cost(calls) for _ in range(ROUNDS)]
        megabytes, spent = (statistics.median(column) for column in zip(*rounds, strict=True))
        print(f"| {calls} | {megabytes:.1f} | {spent:.0f} | {spent / megabytes:.1f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        agent(int(sys.argv[1]), Path(sys.argv[2]))
    else:
        main()
