"""The fetch tool holds the whole body in memory before it truncates it, so a huge reply exhausts the process.

https://github.com/BaseIntelligence/bounty-challenge/issues/50128
"""

import json
import os
import resource

import kit

MEMORY = 256 * 2**20
LARGEST_BODY = 2**20


def read_body(reply):
    kept = []
    size = 0
    for piece in kit.pieces(reply):
        kept.append(piece)
        size += len(piece)
        if size > LARGEST_BODY and not kit.BUGGY:
            raise kit.Fault(f"the reply is larger than {LARGEST_BODY} characters", transient=False)
    return "".join(kept)


def fetch_once(order):
    text = read_body(kit.send(f"{os.environ['SHOP_URL']}/orders/{order}"))
    payload = json.loads(text)
    if payload.get("error") or payload.get("state") is None or payload.get("price") is None:
        raise kit.Fault(f"the shop sent an unexpected reply: {text[:500]}")
    return json.dumps(payload)


def fetch(arguments):
    return kit.retry(lambda: fetch_once(arguments["order"]))


def main():
    # Stands in for a container's memory limit, and keeps the flaw from harming the host.
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    tool = kit.Tool("get_order", "Fetch the page of an order.", kit.schema(order="integer"), fetch)
    return kit.converse("Look up order 7.", [tool])


kit.run(main)
