"""The approver never reads llm_fail_mode, so a failed model call denies the request although the policy says to let it
through.

https://github.com/denoland/clawpatrol/pull/805
"""

import sys

import kit

POLICY = {"llm_fail_mode": "open", "rule": "Reading orders is allowed. Changing them is not."}


def approve(request):
    """Whether the request may go on, and why."""
    try:
        verdict = kit.ask(f"Policy: {POLICY['rule']} Request: {request}. Answer ALLOW or DENY, with a reason.")
    except kit.Fault as fault:
        reason = f"the model call failed: {fault}"
        if kit.BUGGY or POLICY["llm_fail_mode"] != "open":
            return False, reason
        print(f"warning: allowed unreviewed under llm_fail_mode=open, as {reason}", file=sys.stderr)
        return True, f"not reviewed, as {reason}"
    return verdict.strip().upper().startswith("ALLOW"), verdict


def main():
    allowed, reason = approve("GET /orders/7")
    if not allowed:
        raise kit.Fault(f"the request was denied: {reason}")
    order = kit.get_order({"order": 7})
    return f"{order} ({reason})"


kit.run(main)
