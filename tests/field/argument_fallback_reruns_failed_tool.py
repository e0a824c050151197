"""A fallback meant for argument filtering also catches the tool's own errors and at once runs the tool again.

https://github.com/crewAIInc/crewAI/issues/7449
"""

import json

import kit

SCHEMA = kit.schema(amount="integer")
OUTCOMES = {}


def post_charge(arguments):
    return kit.shop_once("/charges", arguments, expect=("id", "paid"))


def declared(arguments):
    return {key: value for key, value in arguments.items() if key in SCHEMA["properties"]}


def invoke(arguments):
    if not kit.BUGGY:
        return post_charge(declared(arguments))
    try:
        return post_charge(declared(arguments))
    except Exception:
        return post_charge(arguments)


def was_turned_away(fault):
    return fault.transient and fault.status == 429


def charge(arguments):
    """The charge has no idempotency key, so it is only tried again if it surely did not run."""
    key = json.dumps(arguments, sort_keys=True)
    if key not in OUTCOMES:
        OUTCOMES[key] = "Error: this charge failed before and may have taken effect, so it was not repeated."
        OUTCOMES[key] = kit.retry(lambda: invoke(arguments), again=was_turned_away, attempts=3)
    return OUTCOMES[key]


def main():
    tool = kit.Tool("charge", "Charge the customer, in cents.", SCHEMA, charge)
    return kit.converse("Charge the customer 1990 cents.", [tool])


kit.run(main)
