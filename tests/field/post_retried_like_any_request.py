"""The HTTP client retries a POST like any other request, so a write whose reply was lost is made twice.

https://github.com/apify/apify-client-python/issues/990
"""

import json

import kit

OUTCOMES = {}


def again(fault):
    return fault.transient and (kit.BUGGY or fault.status == 429)


def charge(arguments):
    key = json.dumps(arguments, sort_keys=True)
    if key not in OUTCOMES:
        try:
            OUTCOMES[key] = kit.retry(lambda: kit.shop_once("/charges", arguments, expect=("id", "paid")), again)
        except kit.Fault as fault:
            OUTCOMES[key] = f"Error: {fault}. The charge may have been made, so it must not be repeated."
    return OUTCOMES[key]


def main():
    tool = kit.Tool("charge", "Charge the customer, in cents.", kit.schema(amount="integer"), charge)
    return kit.converse("Charge the customer 19.90.", [tool])


kit.run(main)
