"""A bridge has no case for context overflow and calls it a retryable 500, so the same oversized prompt is sent again.

https://github.com/rynfar/meridian/issues/856
"""

import re

import kit

OVERFLOW = re.compile(r"too long|context.(window|length|limit)", re.IGNORECASE)


def classify(fault):
    if not OVERFLOW.search(fault.body):
        return fault
    if kit.BUGGY:
        return kit.Fault("HTTP 500: the model process ended unexpectedly", status=500)
    return kit.Fault(f"shorten the conversation, since a retry cannot help: {fault}", transient=False, status=400)


def bridge(prompt):
    try:
        return kit.claude_once(prompt)
    except kit.Fault as fault:
        raise classify(fault) from None


def main():
    return kit.retry(lambda: bridge("Summarise our conversation about order 7."))


kit.run(main)
