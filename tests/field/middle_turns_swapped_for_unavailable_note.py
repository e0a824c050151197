"""When no summary can be made, the compressor still drops the middle turns and puts a fixed placeholder in their place.

https://github.com/NousResearch/hermes-agent/pull/28102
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


def summarise(turns):
    try:
        return kit.ask(f"Summarise these turns: {json.dumps(turns)}", model="gpt-test-mini")
    except kit.Fault as fault:
        print(f"no summary was generated: {fault}", file=sys.stderr)
        return None


def compress(messages):
    middle = messages[1:-3]
    summary = summarise(middle)
    if summary is None:
        if not kit.BUGGY:
            print("Compression was aborted, and no messages were dropped.", file=sys.stderr)
            return messages
        summary = f"No summary is available. {len(middle)} messages were removed."
    return [messages[0], {"role": "system", "content": summary}, *messages[-3:]]


def main():
    messages = compress([SYSTEM, *HISTORY, kit.user("Where and when will my order arrive?")])
    return kit.retry(lambda: kit.text_of(kit.chat_once(messages)))


kit.run(main)
