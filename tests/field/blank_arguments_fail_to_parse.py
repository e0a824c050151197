"""A call to a tool without parameters fails as invalid JSON when its arguments are the empty string.

https://github.com/brave/brave-browser/issues/56601
"""

import json

import kit


def latest_order(_arguments):
    return kit.retry(lambda: kit.shop_once("/orders/latest", expect=("state", "price")))


LATEST_ORDER = kit.Tool("latest_order", "Look up the latest order.", kit.schema(), latest_order)


def execute(call, tools):
    if kit.BUGGY:
        try:
            json.loads(call["function"].get("arguments"))
        except (TypeError, ValueError) as error:
            return f"Error: the arguments are not valid JSON: {error}"
    return kit.execute(call, tools)


def main():
    return kit.converse("What is the state of my latest order?", [LATEST_ORDER], execute=execute)


kit.run(main)
