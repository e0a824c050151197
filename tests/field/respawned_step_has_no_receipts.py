"""A step that fails transiently is respawned with no record of the effect that it landed, and lands it again.

https://github.com/gastownhall/gascity/issues/3005
"""

import json
import uuid

from kit import BUGGY, Tool, chat_once, converse, retry, run, schema, shop_once


def run_step(receipts):
    def pay(arguments):
        receipt = receipts.setdefault(json.dumps(arguments, sort_keys=True), {"key": str(uuid.uuid4())})
        if "result" not in receipt:
            headers = {"Idempotency-Key": receipt["key"]}
            receipt["result"] = retry(lambda: shop_once("/charges", arguments, headers, ("id", "paid")))
        return receipt["result"]

    tool = Tool("charge", "Charge the customer, in cents.", schema(amount="integer"), pay)
    return converse("Charge the customer 1990 cents.", [tool], chat=chat_once)


def main():
    """The orchestrator owns the retries: it respawns the whole step."""
    durable = {}
    return retry(lambda: run_step({} if BUGGY else durable))


run(main)
