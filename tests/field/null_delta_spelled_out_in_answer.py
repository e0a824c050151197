"""A streamed delta whose content is null adds the word "null" to the answer.

https://github.com/chatboxai/chatbox/issues/1263
"""

import json
from collections.abc import Iterator

import kit


def stringified(stream: Iterator[str]) -> Iterator[str]:
    """The events with any content that is present turned into text, as JavaScript's concatenation does."""
    for data in stream:
        if data == "[DONE]":
            return
        chunk = json.loads(data)
        for choice in chunk.get("choices") or []:
            delta = choice.get("delta") or {}
            if "content" in delta and delta["content"] is None:
                delta["content"] = "null"
        yield json.dumps(chunk)


def answer() -> str:
    reply = kit.openai_send([kit.user("Show me a shell command that lists files.")], stream=True)
    stream = kit.events(reply)
    if kit.BUGGY:
        stream = stringified(stream)
    message, finish = kit.openai_assemble(stream)
    return kit.text_of(kit.openai_checked(message, finish))


def main() -> str:
    return kit.retry(answer)


kit.run(main)
