"""Errors that escape the inner retries are bounded only by an unlimited turn budget, so they repeat for ever.

https://github.com/NousResearch/hermes-agent/pull/93062
"""

import sys

import kit

MAX_ITERATIONS = sys.maxsize


def main():
    for iteration in range(1, MAX_ITERATIONS):
        try:
            return kit.ask("Draft a reply to the latest support ticket.")
        except kit.Fault as fault:
            out_of_budget = iteration == MAX_ITERATIONS - 1
            if out_of_budget or not kit.BUGGY:
                raise
            print(f"iteration {iteration} failed: {fault}", file=sys.stderr)


kit.run(main)
