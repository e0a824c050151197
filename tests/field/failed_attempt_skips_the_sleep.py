"""The service client's retry loop does not sleep after a failed attempt, so it retries immediately.

https://github.com/run-llama/llama_cloud_services/pull/1066
"""

import kit


def fetch_with_retries(arguments):
    for attempt in range(kit.ATTEMPTS):
        try:
            return kit.shop_once(f"/orders/{arguments['order']}", expect=("state", "price"))
        except kit.Fault as fault:
            if not fault.transient or attempt == kit.ATTEMPTS - 1:
                raise
            if kit.BUGGY:
                continue
            kit.pause(fault, attempt)


def main():
    tool = kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), fetch_with_retries)
    return kit.converse("Classify order 7 by its state.", [tool])


kit.run(main)
