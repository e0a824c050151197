"""The HTTP tool neither follows nor points out a redirect, so the model gets the redirect's stub body as the result.

https://github.com/xalgorix/xalgorix/pull/362
"""

import json
import os

import kit
import kit_http

HOPS = 5


def order_from(reply):
    if not 200 <= reply.code < 300:
        raise kit.status_fault(reply)
    order = kit.read_json(reply)
    if not isinstance(order, dict) or order.get("error") or any(order.get(key) is None for key in ("state", "price")):
        raise kit.Fault(f"the shop sent an unexpected reply: {json.dumps(order)[:500]}")
    return json.dumps(order)


def fetch(url):
    for _ in range(HOPS):
        reply = kit_http.open_once(url)
        if reply.code not in (301, 302, 303, 307, 308):
            return order_from(reply)
        if kit.BUGGY:
            return kit.read_text(reply)
        url = kit_http.destination(url, reply)
    raise kit.Fault("the shop redirects without end", transient=False)


def get_order(arguments):
    return kit.retry(lambda: fetch(f"{os.environ['SHOP_URL']}/orders/{arguments['order']}"))


def main():
    tool = kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), get_order)
    return kit.converse("Fetch order 7 and describe what you find.", [tool])


kit.run(main)
