"""The stream accumulator uses a tool call's index unchecked, and crashes when it is missing or out of range.

https://github.com/openai/openai-python/pull/3410
"""

import json

import kit


def place(part, ids):
    """The position of the call that a fragment belongs to."""
    index = part.get("index")
    if kit.BUGGY:
        if index == len(ids):
            ids.append(part.get("id"))
        try:
            ids[index] = part.get("id") or ids[index]
        except (TypeError, IndexError) as error:
            raise RuntimeError(f"the accumulator broke: {error}") from error
        return index
    if part.get("id") and part["id"] not in ids:
        ids.append(part["id"])
    if index is not None:
        return index
    return ids.index(part["id"]) if part.get("id") else max(len(ids) - 1, 0)


def placed(stream):
    """The stream, with each fragment assigned to a call."""
    ids = []
    for data in stream:
        if data == "[DONE]":
            return
        chunk = json.loads(data)
        for choice in chunk.get("choices") or []:
            delta = choice.get("delta") or {}
            for part in delta.get("tool_calls") or []:
                part["index"] = place(part, ids)
        yield json.dumps(chunk)


def chat(messages, **options):
    def once():
        stream = kit.events(kit.openai_send(messages, **options))
        return kit.openai_checked(*kit.openai_assemble(placed(stream)))

    return kit.retry(once)


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=chat, stream=True)


kit.run(main)
