"""Streamed fragments join the latest tool call whatever their index, so parallel calls are mixed up.

https://github.com/maximhq/bifrost/issues/1829
"""

import json

import kit


def by_arrival(stream):
    """Files each fragment under the call that was opened last."""
    opened = []
    for data in stream:
        if data == "[DONE]":
            yield data
            return
        chunk = json.loads(data)
        for choice in chunk.get("choices") or []:
            for part in (choice.get("delta") or {}).get("tool_calls") or []:
                if not opened or (part.get("id") and part["id"] not in opened):
                    opened.append(part.get("id"))
                part["index"] = len(opened) - 1
        yield json.dumps(chunk)


def attempt(messages, options):
    stream = kit.events(kit.openai_send(messages, stream=True, parallel_tool_calls=True, **options))
    return kit.openai_checked(*kit.openai_assemble(by_arrival(stream) if kit.BUGGY else stream))


def chat(messages, **options):
    return kit.retry(lambda: attempt(messages, options))


def main():
    return kit.converse("Look up order 7, and search for kettles.", [kit.GET_ORDER, kit.SEARCH], chat=chat)


kit.run(main)
