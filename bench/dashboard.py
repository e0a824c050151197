"""Keeps the dashboard open in Chromium under steady traffic, and measures whether it slows down or grows.

It exits 1 if the page breaks one of the bounds below.
"""

import argparse
import http.client
import itertools
import json
import os
import shutil
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

from playwright.sync_api import CDPSession, Page, sync_playwright
from rig import CHAT, TARGET, free_port, running

MAX_TASK_MS = 500
MAX_VIEW_MS = 1000
MAX_GROWTH = 1.25
VIEWS = {"Overview": "#timeline", "Traffic": "#journal", "Findings": "#findings article"}
# The page has to be left alone long enough for a leak in its redrawing to show.
SECONDS_IN_VIEW = 20
WATCH_TASKS = """
window.longestTask = 0;
new PerformanceObserver((tasks) => {
  for (const task of tasks.getEntries()) window.longestTask = Math.max(window.longestTask, task.duration);
}).observe({ type: "longtask" });
"""


def config(port: int) -> dict[str, object]:
    toxics = [
        {"type": "error", "toxicity": 0.05},
        {"type": "hallucination", "toxicity": 0.02},
        {"type": "rate_limit", "toxicity": 0.01},
    ]
    proxy = {"name": "model", "listen": f"127.0.0.1:{port}", "upstream": "mock", "toxics": toxics}
    return {"journal": {"size": 100_000, "bodies": True}, "proxies": [proxy]}


def send(port: int, count: int, rate: float) -> None:
    """Sends `count` requests from 20 agents, at most `rate` a second. One that fails is sent again at once."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    start = time.monotonic()
    question = time.time_ns()
    for sent in range(count):
        time.sleep(max(0, start + sent / rate - time.monotonic()))
        body = {"model": "m", "messages": [{"role": "user", "content": f"Where is order {question}?"}]}
        connection.request("POST", CHAT, json.dumps(body).encode(), {"x-agent-id": f"agent-{question % 20}"})
        reply = connection.getresponse()
        reply.read()
        question += reply.status == 200


def memory(session: CDPSession) -> tuple[float, float]:
    """The page's heap in MiB, and its nodes, once the garbage is gone."""
    session.send("HeapProfiler.collectGarbage")
    metrics = {each["name"]: each["value"] for each in session.send("Performance.getMetrics")["metrics"]}
    return metrics["JSHeapUsedSize"] / 2**20, metrics["Nodes"]


def watch(page: Page, seconds: int) -> bool:
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")
    waits = []
    sizes: dict[str, list[tuple[float, float]]] = {name: [] for name in VIEWS}
    end = time.monotonic() + seconds
    for name in itertools.cycle(VIEWS):
        if time.monotonic() + SECONDS_IN_VIEW > end + 1:
            break
        start = time.monotonic()
        page.locator("nav").get_by_role("link", name=name).click()
        page.locator(f"nav a[aria-current]:text-is('{name}')").wait_for()
        page.locator(VIEWS[name]).first.wait_for()
        waits.append((time.monotonic() - start) * 1000)
        page.wait_for_timeout(SECONDS_IN_VIEW * 1000 - waits[-1])
        sizes[name].append(memory(session))

    longest_task = page.evaluate("window.longestTask")
    print(f"a click on a tab, until its view shows: median {statistics.median(waits):.0f} ms, most {max(waits):.0f} ms")
    print(f"the longest task of the page: {longest_task:.0f} ms (0 stands for under 50)")
    holds = longest_task < MAX_TASK_MS and max(waits) < MAX_VIEW_MS
    for name, each in sizes.items():
        print(f"{name}, at each visit:", ", ".join(f"{heap:.1f} MiB and {nodes:.0f} nodes" for heap, nodes in each))
        # In the first round, the code is still being compiled and the other views' data is yet to come.
        holds = holds and each[-1][0] < each[1][0] * MAX_GROWTH
    return bool(holds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="at least 180")
    parser.add_argument("--before", type=int, default=100_000, help="requests before the page is opened")
    parser.add_argument("--rate", type=int, default=200, help="requests a second while it is open")
    options = parser.parse_args()
    port, admin = free_port(), free_port()
    errors: list[Exception] = []
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        (folder / "proxies.yaml").write_text(json.dumps(config(port)))
        command = [TARGET / "debug/toxiagent", "serve", "--admin", f"127.0.0.1:{admin}"]
        with running(command, port, folder, None, admin) as server:
            send(port, options.before, float("inf"))
            load = threading.Thread(target=send, args=[port, options.seconds * options.rate, options.rate], daemon=True)
            start = time.monotonic()
            load.start()
            program = os.environ.get("CHROMIUM") or shutil.which("chromium")
            page = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"]).new_page()
            page.on("pageerror", lambda error: errors.append(error))
            page.add_init_script(WATCH_TASKS)
            page.goto(f"http://127.0.0.1:{admin}")
            holds = watch(page, options.seconds)
            arrived = json.loads(server.api("GET", "/metrics/chaos"))["requests"] - options.before
            print(f"requests a second while it was open: {arrived / (time.monotonic() - start):.0f}")
            load.join()
    print("errors in the page:", errors or "none")
    return 0 if holds and not errors else 1


if __name__ == "__main__":
    sys.exit(main())
