"""A 400 invalid_request_error counts as retryable, so the session resends the rejected request without end.

https://github.com/PrimeIntellect-ai/prime-agent/issues/1490
"""

import itertools
import sys

import kit


def main():
    for attempt in itertools.count():
        try:
            return kit.claude("Carry on with the stock report.")
        except kit.Fault as fault:
            if not (kit.BUGGY and fault.status == 400 and "invalid_request_error" in fault.body):
                raise
            print(f"the request failed and will be retried: {fault}", file=sys.stderr)
            kit.pause(fault, min(attempt, 4))


kit.run(main)
