"""A tool call with a side effect is sent again after a timeout or a 500 with no idempotency key.

https://github.com/rahulpuri14493/sandhi_ai/issues/87
"""

import json
import uuid

from kit import BUGGY, Tool, converse, retry, run, schema, shop_once

JOB = uuid.uuid4()
DONE = {}


def pay(arguments):
    operation = json.dumps(arguments, sort_keys=True)
    headers = {} if BUGGY else {"Idempotency-Key": str(uuid.uuid5(JOB, operation))}
    if operation not in DONE:
        DONE[operation] = retry(lambda: shop_once("/charges", arguments, headers, ("id", "paid")))
    return DONE[operation]


def main():
    tool = Tool("charge", "Charge the customer, in cents.", schema(amount="integer"), pay)
    return converse("Charge the customer 1990 cents.", [tool])


run(main)
