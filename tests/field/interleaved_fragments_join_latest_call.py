"""A tool call fragment without an id is appended to the latest call whatever its index, which garbles parallel calls.

https://github.com/QwenLM/Qwen-Agent/pull/943
"""

import json
from collections.abc import Iterator

import kit


def by_latest_id(stream: Iterator[str]) -> Iterator[str]:
    """Numbers the fragments afresh: a new id starts a call, and anything else continues the latest one."""
    ids = []
    for data in stream:
        if data == "[DONE]":
            return
        chunk = json.loads(data)
        for choice in chunk.get("choices") or []:
            for part in (choice.get("delta") or {}).get("tool_calls") or []:
                if part.get("id") and part["id"] not in ids[-1:]:
                    ids.append(part["id"])
                part["index"] = len(ids)
        yield json.dumps(chunk)


def chat_once(messages: list[dict], options: dict) -> dict:
    stream = kit.events(kit.openai_send(messages, stream=True, **options))
    if kit.BUGGY:
        stream = by_latest_id(stream)
    message, finish = kit.openai_assemble(stream)
    return kit.openai_checked(message, finish)


def chat(messages: list[dict], **options: object) -> dict:
    return kit.retry(lambda: chat_once(messages, options))


def main() -> str:
    return kit.converse("Look up order 7 and search for kettles.", [kit.GET_ORDER, kit.SEARCH], chat=chat)


kit.run(main)
