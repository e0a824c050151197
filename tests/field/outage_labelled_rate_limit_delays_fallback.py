"""Exhausted 503s are labelled a rate limit, so the router reruns that provider's retries before it falls back.

https://github.com/bug-ops/zeph/issues/5700
"""

import kit

PROMPT = "Explain the returns policy."


class RateLimited(kit.Fault):
    pass


def primary():
    """Has retries of its own."""
    try:
        return kit.ask(PROMPT)
    except kit.Fault as fault:
        if kit.BUGGY and fault.transient and fault.status in (429, 503):
            raise RateLimited("rate limited", wait=fault.wait) from fault
        raise


def main():
    try:
        return kit.retry(primary, again=lambda fault: isinstance(fault, RateLimited), attempts=3)
    except kit.Fault as fault:
        if not fault.transient:
            raise
    return kit.claude(PROMPT)


kit.run(main)
