"""When the summary request fails, the earlier turns are replaced with a note that summarisation failed, and the
conversation goes on without them.

https://github.com/mindsdb/anton/pull/310
"""

import json
import sys

import kit

HISTORY = [
    kit.user("My order is number 7, and it must go to 12 Mill Lane."),
    {"role": "assistant", "content": "Noted: order 7 goes to 12 Mill Lane."},
]


def compacted(history):
    try:
        summary = kit.ask(f"Summarise this conversation: {json.dumps(history)}")
    except kit.Fault as fault:
        if kit.BUGGY:
            return [kit.user(f"({len(history)} earlier turns, which could not be summarised)")]
        print(f"the history is kept whole, as it could not be summarised: {fault}", file=sys.stderr)
        kit.pause(fault, 0)
        return history
    return [kit.user(f"Earlier: {summary}")]


def main():
    messages = [*compacted(HISTORY), kit.user("Where is my order going?")]
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)))


kit.run(main)
