"""The tool retry wrapper tries once and only logs a failure, so to the model the tool produced nothing.

https://github.com/kyegomez/swarms/issues/1794
"""

import sys

import kit


def with_retries(action):
    if not kit.BUGGY:
        return kit.retry(action)
    try:
        return action()
    except kit.Fault as fault:
        print(f"the tool failed, retrying up to {kit.ATTEMPTS} times: {fault}", file=sys.stderr)
        return ""


def get_order(arguments):
    return with_retries(lambda: kit.shop_once(f"/orders/{arguments['order']}", expect=("state", "price")))


def main():
    tool = kit.Tool("get_order", kit.GET_ORDER.description, kit.GET_ORDER.schema, get_order)
    return kit.converse("What is the state of order 7?", [tool])


kit.run(main)
