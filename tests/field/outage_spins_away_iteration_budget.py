"""Each provider failure uses up an iteration with no pause, so an outage drains the budget and is called no progress.

https://github.com/jsboige/CoursIA/pull/5878
"""

import kit

BUDGET = 20
GOAL = "Prove that the sum of two even numbers is even."


def step():
    if not kit.BUGGY:
        return kit.ask(GOAL)
    try:
        return kit.text_of(kit.chat_once([kit.user(GOAL)]))
    except kit.Fault:
        return None


def main():
    for _ in range(BUDGET):
        if proof := step():
            return proof
    raise kit.Fault(f"the proof made no progress in {BUDGET} iterations")


kit.run(main)
