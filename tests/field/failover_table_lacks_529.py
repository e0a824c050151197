"""The failover table lacks 529, so an overloaded model is retried and the agent then fails silently, with no fallback.

https://github.com/openclaw/openclaw/pull/49741
"""

import sys

import kit

PROMPT = "Summarise today's orders."


def fails_over(fault):
    if fault.status == 529:
        return not kit.BUGGY
    return fault.transient


def main():
    try:
        return kit.claude(PROMPT, stream=True)
    except kit.Fault as fault:
        if fails_over(fault):
            print(f"warning: switching to the fallback model: {fault}", file=sys.stderr)
        elif fault.status == 529:
            return None
        else:
            raise
    return kit.ask(PROMPT, stream=True)


kit.run(main)
