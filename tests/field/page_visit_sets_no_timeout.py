"""The tool that visits a page sets no timeout on its request, so a silent site holds up the agent for ever.

https://github.com/mozilla-ai/any-agent/pull/478
"""

import json
import os

import kit


def fetch(order):
    timeout = None if kit.BUGGY else kit.TIMEOUT
    page = kit.read_json(kit.send(f"{os.environ['SHOP_URL']}/orders/{order}", timeout=timeout))
    if page.get("error") or page.get("state") is None or page.get("price") is None:
        raise kit.Fault(f"the page is not an order: {json.dumps(page)[:500]}")
    return json.dumps(page)


def visit(arguments):
    return kit.retry(lambda: fetch(arguments["order"]))


def main():
    tool = kit.Tool("visit_order_page", "Read the page of an order.", kit.schema(order="integer"), visit)
    return kit.converse("Read the page of order 7 and tell me its state.", [tool])


kit.run(main)
