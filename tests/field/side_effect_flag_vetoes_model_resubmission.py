"""Once a tool with side effects has run, a model call that fails with no output is never resubmitted, though that would
repeat no tool, and the user gets no reply.

https://github.com/openclaw/openclaw/pull/98182
"""

import sys

import kit

SIDE_EFFECTS = {"charge"}


def had_side_effects(messages):
    calls = [call for message in messages for call in message.get("tool_calls") or []]
    return any(call["function"]["name"] in SIDE_EFFECTS for call in calls)


def chat(messages, **options):
    def vetoed(fault):
        return kit.BUGGY and fault.status >= 500 and had_side_effects(messages)

    try:
        return kit.retry(lambda: kit.chat_once(messages, **options), lambda each: each.transient and not vetoed(each))
    except kit.Fault as fault:
        if not vetoed(fault):
            raise
        print("incomplete turn detected", file=sys.stderr)
        return {"role": "assistant", "content": None}


def main():
    return kit.converse("Charge the customer 2500 cents.", [kit.CHARGE], chat=chat)


kit.run(main)
