"""The driver reads Retry-After only as seconds, and reports a fixed five seconds to its caller once its retries are
spent, so both retry before the server allows.

https://github.com/librefang/librefang/pull/4257
"""

import contextlib

import kit

PLACEHOLDER_WAIT = 5.0


def seconds_only(headers):
    with contextlib.suppress(TypeError, ValueError):
        return float(headers.get("retry-after"))
    return 0.0


def throttled(fault):
    return fault.transient and fault.status in (429, 503, 529)


def driver(prompt):
    try:
        return kit.retry(lambda: kit.claude_once(prompt), attempts=3)
    except kit.Fault as fault:
        if kit.BUGGY and throttled(fault):
            fault.wait = PLACEHOLDER_WAIT
        raise


def main():
    if kit.BUGGY:
        kit.retry_after = seconds_only
    return kit.retry(lambda: driver("Describe our returns policy."), throttled, attempts=2)


kit.run(main)
