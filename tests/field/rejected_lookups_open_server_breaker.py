"""Tool-level errors count as strikes against the MCP server, so after three the model is told that a healthy server is
unreachable and its other tools are blocked.

https://github.com/NousResearch/hermes-agent/pull/74045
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

    def request(self, method, params, again=lambda fault: fault.transient):
        if self.strikes >= THRESHOLD and time.monotonic() - self.last_strike < COOLDOWN:
            raise kit.Fault(f"MCP server 'shop' is unreachable after {self.strikes} consecutive failures")
        try:
            result = super().request(method, params, again)
        except kit.Fault:
            self.strike()
            raise
        if kit.BUGGY and result.get("isError"):
            self.strike()
        else:
            self.strikes = 0
        return result


def probe(server, order):
    try:
        return f"Order {order}: {server.call('get_order', {'order': order})[:2000]}"
    except kit.Fault as fault:
        return f"Order {order}: Error: {str(fault)[:2000]}"


def main():
    server = Guarded()
    tools = server.tools()
    earlier = "\n".join(probe(server, order) for order in (4, 5, 6))
    return kit.converse(f"The customer's earlier orders:\n{earlier}\nLook up order 7 and charge for it.", tools)


kit.run(main)
