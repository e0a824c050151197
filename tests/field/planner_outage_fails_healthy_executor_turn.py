"""Any error from the planner model fails the whole turn, although the executor model and its tools are healthy.

https://github.com/esengine/DeepSeek-Reasonix/pull/6193
"""

import kit

TASK = "Find out the state and the price of order 7."


def main() -> str:
    try:
        plan = kit.claude(f"Write a short plan for this task: {TASK}")
    except kit.Fault as fault:
        if kit.BUGGY:
            raise kit.Fault(f"planner: {fault}", transient=False) from fault
        print(f"The planner failed, so the executor works without a plan: {fault}")
        return kit.converse(TASK, [kit.GET_ORDER])
    return kit.converse(f"{TASK}\nFollow this plan:\n{plan}", [kit.GET_ORDER])


kit.run(main)
