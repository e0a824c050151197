"""Pieces of a streamed tool call that have no index are not joined, and each goes into the history as a call.

https://github.com/langchain-ai/langchain/pull/34671
"""

import json

import kit


class Numbering:
    """Gives each piece of a tool call the place of the call that it belongs to."""

    def __init__(self):
        self.places = {}
        self.last = None
        self.count = 0
        self.unindexed = False

    def place(self, part):
        if part.get("index") is not None:
            return part["index"]
        self.unindexed = True
        continues = self.last is not None and not (part.get("function") or {}).get("name")
        if continues and not kit.BUGGY:
            known = self.places.get(part["id"]) if part.get("id") else self.last
            if known is not None:
                return known
        self.count += 1
        self.last = f"unindexed-{self.count}"
        self.places[part.get("id")] = self.last
        return self.last

    def numbered(self, stream):
        for data in stream:
            if data == "[DONE]":
                return
            chunk = json.loads(data)
            for choice in chunk.get("choices") or []:
                for part in (choice.get("delta") or {}).get("tool_calls") or []:
                    part["index"] = self.place(part)
            yield json.dumps(chunk)


def attempt(messages, options):
    numbering = Numbering()
    reply = kit.openai_send(messages, **options)
    message, finish = kit.openai_assemble(numbering.numbered(kit.events(reply)))
    if kit.BUGGY and numbering.unindexed and finish == "tool_calls":
        return message
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    return kit.retry(lambda: attempt(messages, options))


def main():
    return kit.converse("Look up order 7.", [kit.GET_ORDER], chat=chat, stream=True)


kit.run(main)
