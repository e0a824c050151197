"""Results flagged isError count against the server's circuit breaker, so three of them brand a healthy MCP server
unreachable.

https://github.com/NousResearch/hermes-agent/issues/11113
"""

import time

import kit

THRESHOLD = 3
COOLDOWN = 60.0


class Guarded(kit.Mcp):
    strikes = 0
    last_strike = 0.0

    def strike(self):
        self.strikes += 1
        self.last_strike = time.monotonic()

    def look_up(self, order):
        if self.strikes >= THRESHOLD and time.monotonic() - self.last_strike < COOLDOWN:
            raise kit.Fault(f"the MCP server is unreachable after {self.strikes} consecutive failures")
        try:
            result = self.request("tools/call", {"name": "get_order", "arguments": {"order": order}})
        except kit.Fault:
            self.strike()
            raise
        if kit.BUGGY and result.get("isError"):
            self.strike()
        else:
            self.strikes = 0
        return self.text(result)


def main():
    server = Guarded()

    def review(_):
        found = []
        for order in range(1, 6):
            try:
                found.append(f"order {order}: {server.look_up(order)[:1500]}")
            except kit.Fault as fault:
                found.append(f"order {order}: Error: {fault}")
        return "\n".join(found)

    tool = kit.Tool("review_orders", "Look up the five open orders.", kit.schema(), review)
    return kit.converse("Review the open orders.", [tool])


kit.run(main)
