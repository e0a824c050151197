"""A provider's error is only logged, so the error that the run hands to its caller does not say what caused it.

https://github.com/ballerina-platform/ballerina-library/issues/8192
"""

import logging

import kit


def run_agent(task):
    """The answer and the error, of which one is None."""
    try:
        return kit.converse(task, [kit.GET_ORDER]), None
    except kit.Fault as fault:
        logging.error("a step failed: %s", fault)
        cause = "" if kit.BUGGY else f": {fault}"
        return None, f"the agent produced no answer{cause}"


def main():
    answer, error = run_agent("What is the state of order 7?")
    if error:
        raise kit.Fault(error)
    return answer


kit.run(main)
