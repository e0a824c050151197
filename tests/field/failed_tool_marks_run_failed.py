"""A run is marked as failed if any tool call in it failed, even though the agent went on to finish."""

import sys

from kit import BUGGY, GET_ORDER, SEARCH, Fault, converse, execute, run

FAILED_CALLS = []


def traced(call, tools):
    result = execute(call, tools)
    if result.startswith("Error: "):
        FAILED_CALLS.append(call["id"])
        print(f"warning: {call['function']['name']}: {result}", file=sys.stderr)
    return result


def main():
    print(converse("Look up order 7 and find a matching kettle.", [GET_ORDER, SEARCH], execute=traced))
    if BUGGY and FAILED_CALLS:
        raise Fault("the run failed")


run(main)
