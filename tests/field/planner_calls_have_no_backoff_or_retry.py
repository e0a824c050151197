"""The planner has no retry for model calls, so one passing failure ends the job.

https://github.com/en-dash-consulting/n-dx/issues/60
"""

import kit


def main():
    ask = kit.claude_once if kit.BUGGY else kit.claude
    plan = ask("Plan the work of adding gift cards to a shop.")
    return ask(f"Pick the first task from this plan: {plan}")


kit.run(main)
