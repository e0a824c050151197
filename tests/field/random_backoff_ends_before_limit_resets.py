"""Short random waits after a rate limit use up all six attempts before the limit's window has reset.

https://github.com/FoundationAgents/OpenManus/pull/982
"""

import random
import time

import kit

WINDOW = 3.0
SHORTEST_WAIT = WINDOW / 60


def pause(fault, attempt):
    if fault.status != 429:
        kit.pause(fault, attempt)
    elif kit.BUGGY:
        ceiling = min(WINDOW, SHORTEST_WAIT * 2**attempt)
        time.sleep(random.uniform(SHORTEST_WAIT, ceiling))
    else:
        fault.wait = fault.wait or WINDOW
        kit.pause(fault, attempt)


def plan():
    message = kit.chat_once([kit.user("Plan a weekend in Lisbon.")])
    return kit.text_of(message)


def main():
    return kit.retry(plan, pause=pause, attempts=6)


kit.run(main)
