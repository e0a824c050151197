"""When the summary stream breaks, the history is trimmed all the same and the error text stands in for it.

https://github.com/s2b-dev/smart-second-brain/issues/435
"""

import sys

import kit

HISTORY = [
    kit.user("My notes on bees are in the folder Apiary."),
    {"role": "assistant", "content": "I will remember that."},
    kit.user("The queen was marked in May."),
    {"role": "assistant", "content": "Noted."},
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
    return kit.text_of(kit.chat_once([*older, kit.user("Summarise our conversation.")], stream=True))


def main():
    messages = compacted([*HISTORY, kit.user("Where are my notes on bees?")])
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages, stream=True)))


kit.run(main)
