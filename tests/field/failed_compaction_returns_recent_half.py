"""When the summary call fails, compaction returns only the system and recent messages and says that nothing changed.

https://github.com/odysseus-dev/odysseus/pull/2174
"""

import json
import sys

import kit

SYSTEM = {"role": "system", "content": "You arrange deliveries."}
HISTORY = [
    kit.user("My order is number 7, and it has to go to 12 Mill Lane."),
    {"role": "assistant", "content": "Noted: order 7 goes to 12 Mill Lane."},
    kit.user("Nobody is at home on Fridays."),
    {"role": "assistant", "content": "I will avoid Fridays."},
    kit.user("Please wrap it as a gift."),
    {"role": "assistant", "content": "It will be gift-wrapped."},
]


def maybe_compact(messages):
    """The messages to send, and whether they were compacted."""
    system = messages[:1]
    older = messages[1:5]
    recent = messages[5:]
    try:
        summary = kit.ask(f"Summarise this conversation: {json.dumps(older)}")
    except kit.Fault as fault:
        print(f"compaction summary failed: {fault}", file=sys.stderr)
        if kit.BUGGY:
            return system + recent, False
        return messages, False
    return [*system, {"role": "system", "content": f"Earlier: {summary}"}, *recent], True


def main():
    messages, compacted = maybe_compact([SYSTEM, *HISTORY, kit.user("Confirm my delivery details.")])
    if compacted:
        print("The context was compacted.", file=sys.stderr)
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)))


kit.run(main)
