"""A limited key rests for a fixed minute whatever the server says, and a usage limit does not lead to the fallback key.

https://github.com/syifan/thebotcompany/pull/96
"""

import re
import sys
import time

import kit

UNITS = {"s": 1, "m": 60, "h": 3600}
resting_until = {"primary": 0.0}


def cooldown(fault):
    """How long to rest the primary key, or None if the fault is no limit."""
    spent = "usage limit" in str(fault).lower() or kit.SPENT_QUOTA.search(str(fault))
    if kit.BUGGY:
        return 60 if fault.status == 429 and not spent else None
    if fault.status != 429 and not spent:
        return None
    if stated := re.search(r"(?:in|wait) ~?(\d+(?:\.\d+)?) ?(s|min|h)", str(fault)):
        return max(fault.wait, float(stated[1]) * UNITS[stated[2][0]])
    return max(fault.wait, 3600 if spent else 60)


def worth_retrying(fault):
    return fault.transient and cooldown(fault) is None


def cycle(prompt):
    if time.monotonic() >= resting_until["primary"]:
        try:
            return kit.retry(lambda: kit.text_of(kit.chat_once([kit.user(prompt)])), worth_retrying)
        except kit.Fault as fault:
            rest = cooldown(fault)
            if rest is None:
                raise
            print(f"the primary key rests for {rest:.0f} s: {fault}", file=sys.stderr)
            resting_until["primary"] = time.monotonic() + rest
    return kit.claude(prompt)


def main():
    return "\n".join(cycle(prompt) for prompt in ("Plan today's work.", "Review yesterday's work."))


kit.run(main)
