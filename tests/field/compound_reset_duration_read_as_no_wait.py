"""The parser of rate-limit headers knows only a number with s or ms, so a compound duration such as 2m59s is thrown
away and the wait is unknown.

https://github.com/openMF/mcp-mifosx/pull/443
"""

import contextlib

import kit
import kit_http

HEADERS = ("retry-after", "x-ratelimit-reset-tokens", "x-ratelimit-reset-requests")


def simple_wait(headers):
    for name in HEADERS:
        value = headers.get(name, "")
        with contextlib.suppress(ValueError):
            seconds = float(value.removesuffix("ms")) / 1000 if value.endswith("ms") else float(value.removesuffix("s"))
            if seconds > 0:
                return seconds
    return 0.0


def full_wait(headers):
    resets = [kit_http.seconds_until(headers.get(name, "")) for name in HEADERS[1:]]
    return kit_http.mandated_wait(headers) or max(resets)


def main():
    kit.retry_after = simple_wait if kit.BUGGY else full_wait
    return kit.ask("Explain the repayment schedule of a small loan.")


kit.run(main)
