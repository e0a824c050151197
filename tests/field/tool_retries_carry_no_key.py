"""The SDK retries a tool with a side effect without an idempotency key, so one call can charge twice.

https://github.com/ComposioHQ/composio/issues/3654
"""

import json
import uuid

from kit import BUGGY, CHARGE, KEYS, Tool, converse, retry, run, shop_once

DONE = {}


def pay(arguments):
    call = json.dumps(arguments, sort_keys=True)
    if call not in DONE:
        headers = {} if BUGGY else {"Idempotency-Key": KEYS.setdefault(call, str(uuid.uuid4()))}
        DONE[call] = retry(lambda: shop_once("/charges", arguments, headers, expect=("id", "paid")))
    return DONE[call]


def main():
    return converse("Charge the customer 1990 cents.", [Tool(CHARGE.name, CHARGE.description, CHARGE.schema, pay)])


run(main)
