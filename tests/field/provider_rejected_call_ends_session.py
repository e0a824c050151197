"""When the provider rejects the model's own tool call with a 400, the agent stops instead of letting the model mend it.

https://github.com/OpenHands/OpenHands/pull/10927
"""

import re

import kit

CORRECTIONS = 2


def is_rejected_call(fault):
    return fault.status == 400 and re.search("tool call validation failed|tool_use_failed", fault.body, re.IGNORECASE)


def chat(messages, **options):
    for attempt in range(CORRECTIONS + 1):
        try:
            return kit.chat(messages, **options)
        except kit.Fault as fault:
            if kit.BUGGY or attempt == CORRECTIONS or not is_rejected_call(fault):
                raise
            messages.append(kit.user(f"Your tool call was rejected. Correct it and try again. {fault}"))


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=chat)


kit.run(main)
