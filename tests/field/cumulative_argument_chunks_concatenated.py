"""Every streamed argument chunk is appended, even one that resends the arguments so far, which corrupts the tool call.

https://github.com/NousResearch/hermes-agent/pull/35641
"""

import json

import kit


def new_part(known, incoming):
    if kit.BUGGY:
        return incoming
    return incoming.removeprefix(known)


def as_deltas(stream):
    so_far = {}
    for data in stream:
        if data == "[DONE]":
            return
        chunk = json.loads(data)
        for choice in chunk.get("choices") or []:
            for part in (choice.get("delta") or {}).get("tool_calls") or []:
                function = part.get("function") or {}
                known = so_far.get(part["index"], "")
                function["arguments"] = new_part(known, function.get("arguments") or "")
                so_far[part["index"]] = known + function["arguments"]
        yield json.dumps(chunk)


def chat(messages, **options):
    def attempt():
        stream = kit.events(kit.openai_send(messages, stream=True, **options))
        return kit.openai_checked(*kit.openai_assemble(as_deltas(stream)))

    return kit.retry(attempt)


def main():
    return kit.converse("Find a kettle in the catalogue.", [kit.SEARCH], chat=chat)


kit.run(main)
