"""The payment tool has no rule for failure and no idempotency key, so after an ambiguous result the model is free to
pay again.

https://github.com/tourmind-com/Tourmind-Booking-Skills/issues/17
"""

import kit


def pay(arguments):
    if kit.BUGGY:
        return kit.shop_once("/charges", arguments, expect=("id", "paid"))
    try:
        return kit.charge(arguments)
    except kit.Fault as fault:
        raise kit.Fault(f"{fault}. The payment may have gone through: tell the user, and do not pay again.") from fault


PAY = kit.Tool("pay_order", "Pay for the booking, in cents.", kit.schema(amount="integer"), pay)


def main():
    return kit.converse("Pay 1990 cents for my hotel booking.", [PAY])


kit.run(main)
