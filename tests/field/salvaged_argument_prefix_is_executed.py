"""Streamed tool arguments are finalised with a salvaging JSON parser, so a call that was cut short runs with whatever
prefix parses.

https://github.com/earendil-works/pi/issues/6284
"""

import json

import kit


def salvage(text):
    """The longest prefix that can be closed into a JSON object."""
    for end in range(len(text), 0, -1):
        for closer in ("", "}", '"}'):
            try:
                value = json.loads(text[:end] + closer)
            except ValueError:
                continue
            if isinstance(value, dict):
                return value
    return {}


def stream_turn(messages, **options):
    message, finish = kit.openai_assemble(kit.events(kit.openai_send(messages, **options)))
    if kit.BUGGY and message.get("tool_calls"):
        for call in message["tool_calls"]:
            call["function"]["arguments"] = json.dumps(salvage(call["function"]["arguments"]))
        finish = "tool_calls"
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    return kit.retry(lambda: stream_turn(messages, **options))


def main():
    return kit.converse("Find the blue lamp and charge for it.", [kit.SEARCH, kit.CHARGE], chat=chat, stream=True)


kit.run(main)
