"""The breaker takes any serialised result with an error key for a dead transport, so the remaining lookups are never
sent to a server that is answering.

https://github.com/NousResearch/hermes-agent/pull/74042
"""

import json
import time

import kit


class Breaker:
    def __init__(self):
        self.count = 0
        self.bumped = 0.0

    def bump(self):
        self.count += 1
        self.bumped = time.monotonic()

    def reset(self):
        self.count = 0

    def is_open(self):
        return self.count >= 3 and time.monotonic() - self.bumped < 60


def serialised(server, result):
    try:
        return json.dumps({"result": server.text(result)[:2000]}, ensure_ascii=False)
    except kit.Fault as fault:
        return json.dumps({"error": str(fault)[:2000]}, ensure_ascii=False)


def handle(server, breaker, order):
    if breaker.is_open():
        return json.dumps({"error": "MCP server 'orders' is unreachable after 3 consecutive failures"})
    try:
        result = server.request("tools/call", {"name": "get_order", "arguments": {"order": order}})
    except kit.Fault as fault:
        breaker.bump()
        return json.dumps({"error": str(fault)})
    text = serialised(server, result)
    if kit.BUGGY and "error" in json.loads(text):
        breaker.bump()
    else:
        breaker.reset()
    return text


def main():
    server = kit.Mcp()
    breaker = Breaker()
    rows = [f"Order {order}: {handle(server, breaker, order)}" for order in range(1, 6)]
    return kit.ask("Say which of these orders are paid, and which could not be read:\n" + "\n".join(rows))


kit.run(main)
