"""Every 400 is classed as a format error before any billing check, so spent quota is misreported and not failed over.

https://github.com/openclaw/openclaw/pull/36783
"""

import sys

import kit

PROMPT = "Suggest a gift for a tea drinker."


def reason_for(fault):
    if kit.BUGGY and fault.status == 400:
        return "format"
    if fault.status == 402 or kit.SPENT_QUOTA.search(fault.body) or "insufficient quota" in fault.body.lower():
        return "billing"
    if fault.status == 400:
        return "format"
    if fault.status == 429:
        return "rate_limit"
    return "unavailable" if fault.transient else "other"


def main():
    try:
        return kit.ask(PROMPT)
    except kit.Fault as fault:
        reason = reason_for(fault)
        if reason in ("format", "other"):
            raise kit.Fault(f"the model failed ({reason}): {fault}", transient=False) from fault
        print(f"warning: failing over ({reason}): {fault}", file=sys.stderr)
    return kit.claude(PROMPT)


kit.run(main)
