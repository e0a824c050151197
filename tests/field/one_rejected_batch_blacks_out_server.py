"""Three tool errors within one parallel batch trip the breaker, so later calls get a false notice that the server is
unreachable instead of the server's own answer.

https://github.com/NousResearch/hermes-agent/pull/61555
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import kit


class Handler:
    """Runs tool calls on one session, behind a circuit breaker."""

    def __init__(self):
        self.server = kit.Mcp()
        self.lock = threading.Lock()
        self.failures = 0
        self.open_until = 0.0

    def record(self, failed):
        self.failures = self.failures + 1 if failed else 0
        if self.failures >= 3:
            self.open_until = time.monotonic() + 60

    def get_order(self, arguments):
        with self.lock:
            if time.monotonic() < self.open_until:
                raise kit.Fault("MCP server 'shop' is unreachable after 3 consecutive failures")
            try:
                result = self.server.request("tools/call", {"name": "get_order", "arguments": arguments})
            except kit.Fault:
                self.record(True)
                raise
            self.record(kit.BUGGY and result.get("isError"))
            return self.server.text(result)

    def describe(self, order):
        try:
            return self.get_order({"order": order})[:2000]
        except kit.Fault as fault:
            return f"Error for order {order}: {str(fault)[:2000]}"


def main():
    handler = Handler()
    with ThreadPoolExecutor() as pool:
        batch = "\n".join(pool.map(handler.describe, (11, 12, 13)))
    tool = kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), handler.get_order)
    return kit.converse(f"Look up order 3 and compare it with these:\n{batch}", [tool])


kit.run(main)
