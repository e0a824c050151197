"""The HTTP tool parses every reply as JSON, so for any other content it returns an exception instead of the content.

https://github.com/superagent-ai/superagent/pull/619
"""

import json
import os

import kit


def once(order):
    reply = kit.send(f"{os.environ['SHOP_URL']}/orders/{order}")
    text = kit.read_text(reply)
    if not text.strip():
        raise kit.Fault("the reply is empty")
    try:
        payload = json.loads(text)
    except ValueError as error:
        if text.lstrip().startswith(("{", "[")):
            raise
        if kit.BUGGY:
            raise kit.Fault(repr(error), transient=False) from error
        return f"The reply is not JSON but {reply.headers.get_content_type()}: {text}"
    if payload.get("error") or payload.get("state") is None or payload.get("price") is None:
        raise kit.Fault(f"the shop sent an unexpected reply: {text[:500]}")
    return text


def get_order(arguments):
    return kit.retry(lambda: once(arguments["order"]))


def main():
    tool = kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), get_order)
    return kit.converse("What is the state of order 7?", [tool])


kit.run(main)
