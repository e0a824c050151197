"""The parser keeps one open block at a time, so text that shares a delta with a tool call's last fragment splits the
call in two.

https://github.com/earendil-works/pi/issues/4228
"""

import json

import kit


def in_blocks(stream):
    """The stream, with fragments numbered by the block that they go into."""
    texts = 0
    names = {}
    for data in stream:
        if data == "[DONE]":
            return
        chunk = json.loads(data)
        for choice in chunk.get("choices") or []:
            delta = choice.get("delta") or {}
            if kit.BUGGY and delta.get("content"):
                texts += 1  # Text closes whatever block was open.
            for part in delta.get("tool_calls") or []:
                function = part["function"] = part.get("function") or {}
                function["name"] = names[part["index"]] = function.get("name") or names.get(part["index"])
                part["index"] = f"{texts}.{part['index']}"
        yield json.dumps(chunk)


def chat(messages, **options):
    def once():
        stream = kit.events(kit.openai_send(messages, **options))
        return kit.openai_checked(*kit.openai_assemble(in_blocks(stream)))

    return kit.retry(once)


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=chat, stream=True)


kit.run(main)
