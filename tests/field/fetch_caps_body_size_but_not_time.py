"""The fetch tool's timer stops at the headers and the body has only a size cap, so a slow body holds the turn forever.

https://github.com/cloudflare/cloudflare-os/issues/27
"""

import json
import os
import time

import kit

CAP = 1 << 20
DEADLINE = 5.0


def fetch(path):
    deadline = time.monotonic() + DEADLINE
    body = b""
    with kit.send(os.environ["SHOP_URL"] + path) as reply:
        if kit.BUGGY:
            reply.fp.raw._sock.settimeout(None)
        while data := reply.read1(65536):
            body += data
            if len(body) > CAP:
                raise kit.Fault("the page is larger than 1 MiB", transient=False)
            if not kit.BUGGY and time.monotonic() > deadline:
                raise kit.Fault(f"the fetch timed out after {DEADLINE:.0f} s")
        if reply.length:
            raise kit.Fault("the reply was cut short")
    order = json.loads(body)
    if order.get("error") or order.get("state") is None or order.get("price") is None:
        raise kit.Fault(f"the shop sent an unexpected reply: {json.dumps(order)[:500]}")
    return json.dumps(order)


def fetch_order(arguments):
    return kit.retry(lambda: fetch(f"/orders/{arguments['order']}"))


def main():
    tool = kit.Tool("fetch_order", "Fetch an order's page.", kit.schema(order="integer"), fetch_order)
    return kit.converse("What is the state of order 7?", [tool])


kit.run(main)
