"""The HTTP tool sets no timeout, so a server that does not answer blocks the agent for ever.

https://github.com/strands-agents/tools/pull/474
"""

import json
import os

import kit


def fetch(order):
    path = f"/orders/{order}"
    if not kit.BUGGY:
        return kit.shop_once(path, expect=("state", "price"))
    reply = kit.send(os.environ["SHOP_URL"] + path, timeout=None)
    payload = kit.read_json(reply)
    if payload.get("error") or payload.get("state") is None or payload.get("price") is None:
        raise kit.Fault(f"the shop sent an unexpected reply: {json.dumps(payload)[:500]}")
    return json.dumps(payload)


def get_order(arguments):
    return kit.retry(lambda: fetch(arguments["order"]))


def main():
    tool = kit.Tool("get_order", "Fetch an order over HTTP.", kit.schema(order="integer"), get_order)
    return kit.converse("What is the state of order 7?", [tool])


kit.run(main)
