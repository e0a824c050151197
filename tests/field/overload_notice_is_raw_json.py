"""A 529 is shown as its raw JSON body, which does not tell the user that the overload is on the provider's side.

https://github.com/anthropics/claude-code/issues/21329
"""

import sys

import kit


def describe(fault):
    if fault.status != 529:
        return str(fault)
    if kit.BUGGY:
        return f"529 {fault.body}"
    return "Anthropic's servers are overloaded for now (HTTP 529); nothing is wrong with this machine"


def announce_and_pause(fault, attempt):
    print(f"{describe(fault)}\ntrying again ({attempt + 2} of {kit.ATTEMPTS})", file=sys.stderr)
    kit.pause(fault, attempt)


def main():
    try:
        return kit.retry(lambda: kit.claude_once("Explain what a mutex is.", stream=True), pause=announce_and_pause)
    except kit.Fault as fault:
        raise kit.Fault(describe(fault), transient=False) from fault


kit.run(main)
