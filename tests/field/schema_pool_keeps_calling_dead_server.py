"""The MCP client pool has no circuit breaker, so every schema request holds a slot through all of its retries against a
server that is down.

https://github.com/aberemia24/code-executor-MCP/issues/8
"""

import concurrent.futures
import queue
import time

import kit

SLOTS = 2
THRESHOLD = 5
COOLDOWN = 30.0
JOBS = ["get_order", "charge"] * 4
FAILURES = []


class Pooled(kit.Mcp):
    def exchange(self, method, params):
        recent = FAILURES[THRESHOLD - 1 :]
        if not kit.BUGGY and recent and time.monotonic() - recent[-1] < COOLDOWN:
            raise kit.Fault("the MCP server keeps failing, so its circuit is open", transient=False)
        try:
            with kit.as_faults():
                result = super().exchange(method, params)
        except kit.Fault:
            FAILURES.append(time.monotonic())
            raise
        FAILURES.clear()
        return result


def schema_of(name, pool):
    client = pool.get()
    try:
        tools = client.tools()
    finally:
        pool.put(client)
    for tool in tools:
        if tool.name == name:
            return tool.schema
    raise kit.Fault(f"the MCP server has no tool named {name}")


def main():
    pool = queue.Queue()
    for _ in range(SLOTS):
        pool.put(Pooled())
    with concurrent.futures.ThreadPoolExecutor(SLOTS) as workers:
        jobs = [workers.submit(schema_of, name, pool) for name in JOBS]
    schemas = {name: job.result() for name, job in zip(JOBS, jobs, strict=True)}
    return kit.ask(f"Describe how to call these tools: {schemas}")


kit.run(main)
