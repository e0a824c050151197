"""A custom tool gets a single attempt, so one passing timeout or network error becomes its final result.

https://github.com/ahmadrosid/nakama/issues/449
"""

import kit


def get_order(arguments):
    path = f"/orders/{arguments['order']}"
    attempts = 1 if kit.BUGGY else 3
    return kit.retry(lambda: kit.shop_once(path, expect=("state", "price")), attempts=attempts)


def main():
    tool = kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), get_order)
    return kit.converse("What is the state of order 3?", [tool])


kit.run(main)
