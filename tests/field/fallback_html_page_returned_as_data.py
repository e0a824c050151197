"""The tool's API client hands an unexpected HTML page to the model as if it were the data, with no sign of an error.

https://github.com/hyunhwan-bcm/MARRVEL_MCP/pull/75
"""

import json
import os

import kit


def fetch(path):
    text = kit.read_text(kit.send(os.environ["SHOP_URL"] + path))
    if text.lstrip().startswith("<"):
        if kit.BUGGY:
            return text
        raise kit.Fault("the API sent an HTML page instead of data")
    payload = json.loads(text)
    if payload.get("error") or any(payload.get(key) is None for key in ("state", "price")):
        raise kit.Fault(f"the API sent an unexpected reply: {text[:500]}")
    return json.dumps(payload)


def get_order(arguments):
    return kit.retry(lambda: fetch(f"/orders/{arguments['order']}"))


def main():
    tool = kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), get_order)
    return kit.converse("What is the state of order 7?", [tool])


kit.run(main)
