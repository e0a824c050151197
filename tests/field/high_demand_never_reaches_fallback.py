"""Failover is decided by phrases in the error text, and Gemini's 503 UNAVAILABLE matches none, so the fallback model is
never tried.

https://github.com/openclaw/openclaw/pull/20331
"""

import re
import sys

import kit
import kit_gemini

FAILOVER_PHRASES = re.compile(r"overloaded|rate.limit|too many requests|429|quota|timed out|timeout", re.IGNORECASE)


def generate(prompt):
    text = "".join(kit_gemini.generate_parts(prompt))
    return kit_gemini.checked(text, "STOP")


def should_fail_over(fault):
    if kit.BUGGY:
        return bool(FAILOVER_PHRASES.search(str(fault)))
    return fault.transient or fault.status == 429


def main():
    prompt = "Draft a note about a delayed order."
    try:
        return kit.retry(lambda: generate(prompt))
    except kit.Fault as fault:
        if not should_fail_over(fault):
            raise
        print(f"switching to the fallback model: {fault}", file=sys.stderr)
    return kit.claude(prompt)


kit.run(main)
