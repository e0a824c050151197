"""A timeout is reported with a stock sentence that gives neither the provider, the model nor the time waited.

https://github.com/openclaw/openclaw/pull/30551
"""

import kit


def main():
    try:
        return kit.claude("What should I pack for a weekend of hiking?")
    except kit.Fault as fault:
        if fault.status or "timed out" not in str(fault):
            raise
        if kit.BUGGY:
            raise kit.Fault("the request timed out with no answer") from fault
        raise kit.Fault(f"the request timed out: anthropic/claude-test was silent for {kit.TIMEOUT:g} s") from fault


kit.run(main)
