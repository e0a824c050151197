"""Once a request has failed to connect, every retry fails the same way, even after the server is back.

https://github.com/golemcloud/golem/issues/2170
"""

import kit


def get_order(arguments):
    # The report gives only the symptom. Here, the retries replay the stored outcome of the first attempt.
    failures = []

    def attempt():
        if kit.BUGGY and failures:
            raise failures[0]
        try:
            return kit.shop_once(f"/orders/{arguments['order']}", expect=("state", "price"))
        except kit.Fault as fault:
            if isinstance(fault.__cause__, OSError):
                failures.append(fault)
            raise

    return kit.retry(attempt)


def main():
    tool = kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), get_order)
    return kit.converse("What is the state of order 7?", [tool])


kit.run(main)
