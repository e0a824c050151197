"""A 429 gets three quick tries that ignore the stated wait, and the queue repeats that burst up to ten times.

https://github.com/builderz-labs/marketing-dashboard/issues/11
"""

import re
import sys
import time

import kit

QUICK_TRIES = 3
QUICK_WAIT = 0.2
DELIVERIES = 10


def attempt() -> str:
    try:
        return kit.text_of(kit.chat_once([kit.user("Draft a line for the kettle campaign.")]))
    except kit.Fault as fault:
        if stated := re.search(r"retry after (\d+(?:\.\d+)?)s", fault.body):
            fault.wait = max(fault.wait, float(stated[1]))
        raise


def quick_pause(fault: kit.Fault, number: int) -> None:
    if fault.status == 429:
        time.sleep(QUICK_WAIT)
    else:
        kit.pause(fault, number)


def requeue(fault: kit.Fault, number: int) -> None:
    print(f"requeueing the batch after delivery {number + 1} of {DELIVERIES}: {fault}", file=sys.stderr)
    time.sleep(0.01 * 2**number)


def rate_limited(fault: kit.Fault) -> bool:
    return fault.transient and fault.status == 429


def deliver() -> str:
    return kit.retry(attempt, pause=quick_pause, attempts=QUICK_TRIES)


def main() -> str:
    if kit.BUGGY:
        return kit.retry(deliver, rate_limited, requeue, DELIVERIES)
    return kit.retry(attempt)


kit.run(main)
