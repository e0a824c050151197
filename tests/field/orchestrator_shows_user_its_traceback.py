"""When the model call fails for good, the user is shown the orchestrator's traceback, file paths and raw payload.

https://github.com/nearai/ironclaw/issues/2546
"""

import traceback

import kit


def message_for_user(fault):
    if kit.BUGGY:
        return f"Orchestrator error: effect execution error: {traceback.format_exc()}"
    if fault.status >= 500:
        return f"The model is unavailable for now (HTTP {fault.status}). Please try again in a moment."
    return f"The model could not answer: {fault}"


def main():
    try:
        return kit.converse("Where is order 7?", [kit.GET_ORDER])
    except kit.Fault as fault:
        raise kit.Fault(message_for_user(fault), transient=False) from None


kit.run(main)
