"""When the summary call fails, compaction drops the older half of the conversation and claims that nothing changed.

https://github.com/odysseus-dev/odysseus/issues/2160
"""

import sys

import kit

SYSTEM = {"role": "system", "content": "You are a shop assistant."}
CONVERSATION = [
    kit.user("I am allergic to walnuts."),
    {"role": "assistant", "content": "I will avoid walnuts."},
    kit.user("I need a cake for Friday."),
    {"role": "assistant", "content": "Friday is fine."},
]


def maybe_compact(conversation):
    """The messages to send, and whether they were compacted."""
    middle = len(conversation) // 2
    older = conversation[:middle]
    recent = conversation[middle:]
    try:
        summary = kit.text_of(kit.chat([*older, kit.user("Summarize our conversation.")]))
    except kit.Fault as fault:
        print(f"the compaction summary failed: {fault}", file=sys.stderr)
        kept = recent if kit.BUGGY else conversation
        return [SYSTEM, *kept], False
    return [SYSTEM, {"role": "system", "content": f"Summary so far: {summary}"}, *recent], True


def main():
    messages, compacted = maybe_compact(CONVERSATION)
    if compacted:
        print("[the conversation was compacted]", file=sys.stderr)
    return kit.text_of(kit.chat([*messages, kit.user("Which cake do you suggest?")]))


kit.run(main)
