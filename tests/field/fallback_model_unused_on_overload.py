"""The fallback model is used for auth and rate limit errors but not for an overload, which goes to the user.

https://github.com/openclaw/openclaw/issues/56058
"""

import sys

import kit

PROMPT = "Draft a reply to a customer whose parcel is late."


def main():
    try:
        return kit.claude(PROMPT, model="claude-test")
    except kit.Fault as fault:
        overloaded = fault.status == 529 or "overloaded_error" in fault.body
        if not (fault.status in (401, 403, 429) or (overloaded and not kit.BUGGY)):
            raise
        print(f"warning: switching to the fallback model: {fault}", file=sys.stderr)
        kit.pause(fault, 0)
    return kit.claude(PROMPT, model="claude-test-small")


kit.run(main)
