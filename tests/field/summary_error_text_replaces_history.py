"""Any error from the summary call is turned into text and stored as the summary, and the old messages are deleted.

https://github.com/langchain-ai/langchain/issues/38867
"""

import sys

import kit

HISTORY = [
    kit.user("My order number is 4711."),
    {"role": "assistant", "content": "Thank you."},
    kit.user("Deliver it to the side door."),
    {"role": "assistant", "content": "That is arranged."},
]


def compacted(messages):
    older, recent = messages[:-1], messages[-1:]
    try:
        summary = summarise(older) if kit.BUGGY else kit.retry(lambda: summarise(older))
    except kit.Fault as fault:
        if not kit.BUGGY:
            print(f"the summary failed, so the whole history is kept: {fault}", file=sys.stderr)
            return messages
        summary = f"Could not make a summary: {fault}"
    return [kit.user(f"The conversation so far: {summary}"), *recent]


def summarise(older):
    return kit.text_of(kit.chat_once([*older, kit.user("Summarise our conversation.")]))


def main():
    messages = compacted([*HISTORY, kit.user("What is my order number?")])
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)))


kit.run(main)
