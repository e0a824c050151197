"""Argument fragments that arrive before their tool call's id are thrown away, and the model is blamed for the broken
arguments.

https://github.com/Zoo-Code-Org/Zoo-Code/issues/695
"""

import json

import kit


def tracked(stream):
    """The stream, as seen by a parser that follows calls by their ids."""
    started = set()
    for data in stream:
        if data == "[DONE]":
            return
        chunk = json.loads(data)
        for choice in chunk.get("choices") or []:
            delta = choice.get("delta") or {}
            for part in delta.get("tool_calls") or []:
                if part.get("id"):
                    started.add(part["index"])
                if kit.BUGGY and part["index"] not in started and part.get("function"):
                    part["function"]["arguments"] = ""
        yield json.dumps(chunk)


def chat(messages, **options):
    def once():
        stream = kit.events(kit.openai_send(messages, **options))
        return kit.openai_checked(*kit.openai_assemble(tracked(stream)))

    return kit.retry(once)


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=chat, stream=True)


kit.run(main)
