"""None of a toolkit's reads and writes has a timeout, so a silent API blocks the run.

https://github.com/agno-agi/agno/issues/8520
"""

import json
import os
import uuid

import kit

TIMEOUT = None if kit.BUGGY else kit.TIMEOUT


def request(path, expect, body=None, headers=None):
    def attempt():
        payload = kit.read_json(kit.send(os.environ["SHOP_URL"] + path, body, headers, TIMEOUT))
        if payload.get("error") or any(payload.get(key) is None for key in expect):
            raise kit.Fault(f"the shop sent an unexpected reply: {json.dumps(payload)[:500]}")
        return json.dumps(payload)

    return kit.retry(attempt)


def get_order(arguments):
    return request(f"/orders/{arguments['order']}", ("state", "price"))


def charge(arguments):
    key = kit.KEYS.setdefault(json.dumps(arguments, sort_keys=True), str(uuid.uuid4()))
    return request("/charges", ("id", "paid"), arguments, {"Idempotency-Key": key})


def main():
    tools = [
        kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), get_order),
        kit.Tool("charge", "Charge the customer, in cents.", kit.schema(amount="integer"), charge),
    ]
    return kit.converse("Look up order 7 and charge for it.", tools)


kit.run(main)
