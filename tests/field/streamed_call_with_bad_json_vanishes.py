"""A streamed tool call whose arguments are not valid JSON is dropped, so the model is never told and the turn ends.

https://github.com/charmbracelet/fantasy/pull/223
"""

import json

import kit


def parses(call):
    try:
        json.loads(call["function"]["arguments"] or "{}")
    except ValueError:
        return False
    return True


def chat(messages, **options):
    message = kit.chat(messages, stream=True, **options)
    if kit.BUGGY and message.get("tool_calls"):
        message["tool_calls"] = [call for call in message["tool_calls"] if parses(call)]
    return message


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat)


kit.run(main)
