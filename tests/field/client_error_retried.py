"""A request that the provider rejected with a 4xx is sent again three times, although it cannot succeed.

https://github.com/letta-ai/letta-code/pull/725
"""

import sys

import kit


def again(fault):
    rejected = 400 <= fault.status < 500 and fault.status != 429
    return fault.transient or (kit.BUGGY and rejected)


def pause(fault, attempt):
    print("The model call failed. Trying again.", file=sys.stderr)
    kit.pause(fault, attempt)


def main():
    return kit.retry(lambda: kit.claude_once("Summarise our returns policy.", stream=True), again, pause)


kit.run(main)
