"""While retrying an overload, the agent shows the raw status and JSON instead of saying that the service is busy.

https://github.com/anthropics/claude-code/issues/13988
"""

import sys

import kit


def describe(fault: kit.Fault) -> str:
    if fault.status != 529:
        return str(fault)
    if kit.BUGGY:
        return f"{fault.status} {fault.body}"
    return "The model service is overloaded right now (HTTP 529). Nothing is wrong with your system."


def pause(fault: kit.Fault, attempt: int) -> None:
    print(describe(fault), file=sys.stderr)
    print(f"Retrying... (attempt {attempt + 1}/{kit.ATTEMPTS})", file=sys.stderr)
    kit.pause(fault, attempt)


def main() -> str:
    try:
        return kit.retry(lambda: kit.claude_once("Summarise the health of my system.", stream=True), pause=pause)
    except kit.Fault as fault:
        raise kit.Fault(describe(fault)) from fault


kit.run(main)
