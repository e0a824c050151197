"""A non-retryable error from the primary model that is not about auth, billing or length is shown as a failed request
without trying the configured fallback.

https://github.com/openclaw/openclaw/issues/136613
"""

import re

import kit

PROMPT = "Tell the group when the shop opens."


def hopeless(fault):
    """Whether another model could not help either."""
    if fault.status in (401, 402, 403, 413) or kit.SPENT_QUOTA.search(fault.body):
        return True
    return bool(re.search("too long|context|authentication|permission|refusal", str(fault)))


def main():
    try:
        return kit.claude(PROMPT)
    except kit.Fault as fault:
        if hopeless(fault) or (kit.BUGGY and not fault.transient):
            raise kit.Fault(f"anthropic/claude-test request failed: {fault}", transient=False) from fault
    return kit.ask(PROMPT)


kit.run(main)
