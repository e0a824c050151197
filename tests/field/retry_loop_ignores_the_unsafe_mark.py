"""The tool retry loop ignores a tool's mark as unsafe to repeat, so one charge can be made three times.

https://github.com/MervinPraison/PraisonAI/issues/4256
"""

import json

import kit

IDEMPOTENT = {"get_order": True, "charge": False}
CHARGES = {}


def with_policy(name, action):
    """A 429 means that the request was not carried out, so it is always safe to send again."""

    def again(fault):
        return fault.transient and (kit.BUGGY or IDEMPOTENT[name] or fault.status == 429)

    return kit.retry(action, again, attempts=3)


def get_order(arguments):
    return with_policy("get_order", lambda: kit.shop_once(f"/orders/{arguments['order']}", expect=("state", "price")))


def charge(arguments):
    key = json.dumps(arguments, sort_keys=True)
    if key not in CHARGES:
        try:
            CHARGES[key] = with_policy("charge", lambda: kit.shop_once("/charges", arguments, expect=("id", "paid")))
        except kit.Fault as fault:
            CHARGES[key] = f"Error: {fault}. The charge may have been made, so do not repeat it."
    return CHARGES[key]


def main():
    tools = [
        kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), get_order),
        kit.Tool("charge", "Charge the customer, in cents.", kit.schema(amount="integer"), charge),
    ]
    return kit.converse("Look up order 7 and charge the customer for it.", tools)


kit.run(main)
