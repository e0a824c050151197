"""Every status below 500 from the local model server is filed as a grammar failure, a category that blocks the
fallover.

https://github.com/AtomicBot-ai/atomic-agent/pull/322
"""

import kit

PROMPT = "List three things to check before shipping an order."


def category(fault):
    if not fault.status or fault.status >= 500:
        return "transport"
    if kit.BUGGY or fault.status in (400, 413, 422):
        return "grammar"
    return "transport"


def main():
    try:
        return kit.ask(PROMPT)
    except kit.Fault as fault:
        if category(fault) == "grammar":
            raise kit.Fault(f"the turn failed [grammar]: {fault}", transient=False) from fault
        if not fault.status and not fault.transient:
            raise
    return kit.claude(PROMPT)


kit.run(main)
