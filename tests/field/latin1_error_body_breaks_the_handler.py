"""The REST tool's error handler decodes the body as strict UTF-8, so another encoding ends the run before the model
hears.

https://github.com/google/adk-python/issues/7206
"""

import json
import os
import urllib.request

import kit
import kit_http


def decoded(data, headers):
    if kit.BUGGY:
        return data.decode("utf-8")
    try:
        return data.decode(headers.get_content_charset() or "utf-8", errors="replace")
    except LookupError:
        return data.decode("utf-8", errors="replace")


def fetch(url):
    """One attempt. Returns the order, or else the reply with an error status and its raw body."""
    reply = kit_http.open_once(urllib.request.Request(url))
    for _ in range(3):
        if reply.status not in (301, 302, 303, 307, 308):
            break
        url = kit_http.destination(url, reply)
        reply = kit_http.open_once(urllib.request.Request(url))
    with kit.as_faults():
        if reply.status >= 300:
            with reply:
                return None, reply, reply.read(4096)
        order = kit.read_json(reply)
        if order.get("error") or order.get("state") is None or order.get("price") is None:
            raise kit.Fault(f"the shop sent an unexpected reply: {json.dumps(order)[:500]}")
        return order, reply, b""


def attempt(url):
    order, reply, body = fetch(url)
    if order:
        return json.dumps(order)
    details = decoded(body, reply.headers)
    transient = (reply.status in (408, 429) or reply.status >= 500) and not kit.SPENT_QUOTA.search(details)
    wait = kit.retry_after(reply.headers)
    raise kit.Fault(f"HTTP {reply.status}: {details[:500]}", transient=transient, status=reply.status, wait=wait)


def get_order(arguments):
    url = f"{os.environ['SHOP_URL']}/orders/{arguments['order']}"
    for number in range(kit.ATTEMPTS):
        try:
            return attempt(url)
        except kit.Fault as fault:
            if not fault.transient or number == kit.ATTEMPTS - 1:
                raise
            kit.pause(fault, number)


def main():
    tool = kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), get_order)
    return kit.converse("What is the state of order 7?", [tool])


kit.run(main)
