"""A body labelled as JSON is parsed unguarded, so the model gets a syntax error instead of the status and the body.

https://github.com/smithersai/smithers/issues/658
"""

import json
import os
import urllib.error
import urllib.request

import kit


def fetch(url):
    try:
        return urllib.request.urlopen(url, timeout=kit.TIMEOUT)
    except urllib.error.HTTPError as reply:
        return reply


def parsed(reply, text):
    if text and "application/json" in reply.headers.get("Content-Type", ""):
        try:
            return json.loads(text)
        except ValueError as error:
            if kit.BUGGY:
                raise kit.Fault(f"SyntaxError: {error}", transient=False) from error
    return text[:2000]


def once(order):
    reply = fetch(f"{os.environ['SHOP_URL']}/orders/{order}")
    status = reply.status
    text = kit.read_text(reply)
    body = parsed(reply, text)
    whole = isinstance(body, dict) and not body.get("error") and None not in (body.get("state"), body.get("price"))
    ok = status < 300 and whole
    envelope = json.dumps({"ok": ok, "status": status, "statusText": reply.reason, "body": body})
    if ok:
        return envelope
    transient = (status < 300 or status in (408, 429) or status >= 500) and not kit.SPENT_QUOTA.search(text)
    transient = transient and reply.headers.get("x-should-retry") != "false"
    raise kit.Fault(envelope[:4000], transient=transient, status=status, wait=kit.retry_after(reply.headers))


def get_order(arguments):
    return kit.retry(lambda: once(arguments["order"]))


def main():
    tool = kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), get_order)
    return kit.converse("What is the state of order 7?", [tool])


kit.run(main)
