"""A write that hangs is sent again with no idempotency key, so it takes effect twice if the first one had landed.

https://github.com/anthony-chaudhary/fak/issues/2093
"""

import kit


def charge(arguments):
    if kit.BUGGY:
        return kit.retry(lambda: kit.shop_once("/charges", arguments, expect=("id", "paid")))
    return kit.charge(arguments)


def main():
    tool = kit.Tool("charge", "Charge the customer, in cents.", kit.schema(amount="integer"), charge)
    return kit.converse("Charge the customer 1990 cents.", [tool])


kit.run(main)
