"""Overload is recognised only by its HTTP status, so an overloaded_error that comes without a 529 is not retried.

https://github.com/UKGovernmentBEIS/inspect_ai/pull/1885
"""

import kit


def should_retry(fault):
    if "overloaded_error" not in fault.body:
        return fault.transient
    if kit.BUGGY:
        return fault.transient and (fault.status == 429 or fault.status >= 500)
    return fault.transient or fault.status == 400


def main():
    question = "What is the capital of France?"
    answer = kit.retry(lambda: kit.claude_once(question, stream=True), should_retry)
    return f"sample 1: {answer}"


kit.run(main)
