"""The host judges a turn by its terminal reason alone, so a give-up that carries only status 529 counts as completed.

https://github.com/pingdotgg/t3code/pull/9135
"""

import kit

FAILED_REASONS = ("api_error", "budget_exhausted", "turn_setup_failed")


def sdk_query(prompt):
    """The SDK's result message. After an overload it has a status but no terminal reason."""
    try:
        return {"text": kit.claude(prompt, stream=True), "terminal_reason": "completed"}
    except kit.Fault as fault:
        if fault.status == 529:
            return {"text": "", "api_error_status": 529, "detail": str(fault)}
        return {"text": "", "terminal_reason": "api_error", "detail": str(fault)}


def has_failed(result):
    if result.get("terminal_reason") in FAILED_REASONS:
        return True
    return not kit.BUGGY and "api_error_status" in result


def main():
    result = sdk_query("Explain what a release branch is for.")
    if has_failed(result):
        raise kit.Fault(f"the turn failed: {result['detail']}")
    return f"{result['text']}\n[turn completed]"


kit.run(main)
