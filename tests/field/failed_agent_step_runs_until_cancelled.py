"""A provider failure is only logged, so the step stays running, and its later cancellation counts as success.

https://github.com/dagucloud/dagu/pull/2154
"""

import sys
import time

import kit

CANCELLED_AFTER = 5.0


def agent_step(prompt: str) -> str:
    try:
        return kit.ask(prompt)
    except kit.Fault as fault:
        if not kit.BUGGY:
            raise
        print(f"log: the turn failed: {fault}", file=sys.stderr)
    # The loop idles until the workflow cancels it, and then returns as it does after a good turn.
    time.sleep(CANCELLED_AFTER)
    return ""


def main() -> str:
    print("step release_notes: running", file=sys.stderr)
    output = agent_step("Write a line of release notes for the new kettle page.")
    return f"step release_notes: succeeded\n{output}"


kit.run(main)
