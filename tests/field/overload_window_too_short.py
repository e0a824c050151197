"""Overloads get only two quick retries, so the agent gives up on an outage that clears a few moments later.

https://github.com/NousResearch/hermes-agent/issues/55540
"""

import kit

OVERLOAD_ATTEMPTS = 3 if kit.BUGGY else 6


def main():
    faults = []

    def again(fault):
        faults.append(fault)
        limit = OVERLOAD_ATTEMPTS if fault.status in (503, 529) else kit.ATTEMPTS
        return fault.transient and len(faults) < limit

    messages = [kit.user("Suggest a name for a new teapot.")]
    attempts = max(OVERLOAD_ATTEMPTS, kit.ATTEMPTS)
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)), again, attempts=attempts)


kit.run(main)
