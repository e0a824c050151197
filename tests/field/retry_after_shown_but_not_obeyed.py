"""Retry-After only feeds a diagnostic, and the backoff is pure jitter, so retries come sooner than the gateway asked.

https://github.com/Lore-Hex/QuillCode/pull/889
"""

import datetime
import random
import re
import sys
import time

import kit

plain_retry_after = kit.retry_after


def seconds_until(reset):
    """Reads a duration such as 1m30s, a number of seconds, an epoch time or an ISO date."""
    units = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
    if parts := re.findall(r"(\d+(?:\.\d+)?)(ms|s|m|h)", reset):
        return sum(float(number) * units[unit] for number, unit in parts)
    try:
        if re.fullmatch(r"[\d.]+", reset):
            return float(reset) - (time.time() if float(reset) > 1e9 else 0)
        return datetime.datetime.fromisoformat(reset).timestamp() - time.time()
    except ValueError:
        return 0.0


def mandated_wait(headers):
    """Retry-After, or else the latest reset among the quotas that are spent."""
    spent = [name.lower() for name, value in headers.items() if "remaining" in name.lower() and value == "0"]
    resets = [seconds_until(headers.get(name.replace("remaining", "reset"), "")) for name in spent]
    return plain_retry_after(headers) or max(resets, default=0.0)


kit.retry_after = mandated_wait


def pause(fault, attempt):
    if not kit.BUGGY:
        kit.pause(fault, attempt)
        return
    if fault.wait:
        print(f"note: the gateway suggests {fault.wait:.0f} s", file=sys.stderr)
    time.sleep(random.uniform(0, kit.BACKOFF * 2 ** (attempt + 1)))


def chat(messages, **options):
    return kit.retry(lambda: kit.chat_once(messages, **options), pause=pause)


def main():
    return kit.converse("What state is order 7 in?", [kit.GET_ORDER], chat=chat, stream=True)


kit.run(main)
