"""The agent loop treats an authentication failure as one more failed step and goes on stepping endlessly.

https://github.com/OpenHands/OpenHands/issues/483
"""

import itertools
import sys
import time

import kit

STEP_INTERVAL = 0.5


def main():
    for step in itertools.count(1):
        try:
            return kit.ask("Write a script that prints the date.")
        except kit.Fault as fault:
            if fault.status != 401:
                raise
            if not kit.BUGGY:
                raise kit.Fault(f"check the API key: {fault}") from fault
            print(f"step {step} failed: {fault}", file=sys.stderr)
        time.sleep(STEP_INTERVAL)


kit.run(main)
