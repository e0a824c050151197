"""A 429 is judged without its error code, so a gateway's hard spending cap is retried like a rate limit.

https://github.com/NousResearch/hermes-agent/pull/106427
"""

import contextlib
import json

import kit

BILLING_CODES = ("insufficient_quota", "terminal_quota_exhausted")


def error_code(body):
    with contextlib.suppress(ValueError, LookupError, TypeError):
        return json.loads(body)["error"]["code"]
    return None


def again(fault):
    if kit.BUGGY or fault.status != 429:
        return fault.transient
    capped = error_code(fault.body) in BILLING_CODES or "hard billing limit" in fault.body.lower()
    return fault.transient and not capped


def attempt():
    return kit.text_of(kit.chat_once([kit.user("Draft a note to the supplier.")]))


def main():
    return kit.retry(attempt, again)


kit.run(main)
