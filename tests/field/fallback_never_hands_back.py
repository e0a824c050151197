"""Once the fallback model has answered, the session stays on it and never goes back to the recovered primary.

https://github.com/DraconDev/pi-goal-list-loop-audit/issues/12
"""

import math
import sys
import time

import kit

STEPS = ("Plan the audit of the basket module.", "List the risks of an audit.", "Write the audit's closing note.")


def main():
    primary_due = 0.0
    for step in STEPS:
        if time.monotonic() >= primary_due:
            try:
                print(kit.ask(step))
                continue
            except kit.Fault as fault:
                if not fault.transient and fault.status != 429:
                    raise
                print(f"warning: using the fallback model: {fault}", file=sys.stderr)
                primary_due = time.monotonic() + fault.wait if fault.transient else math.inf
        print(kit.claude(step))
        if kit.BUGGY:
            primary_due = math.inf


kit.run(main)
