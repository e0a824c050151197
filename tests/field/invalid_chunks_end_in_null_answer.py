"""Chunks that are wholly invalid are passed over instead of raising, so the answer ends up null with no error.

https://github.com/Mintplex-Labs/anything-llm/issues/527
"""

import contextlib
import json

import kit


def readable(stream, skipped):
    for data in stream:
        with contextlib.suppress(ValueError):
            if data == "[DONE]" or isinstance(json.loads(data), dict):
                yield data
                continue
        skipped.append(data)


def attempt():
    skipped = []
    stream = kit.events(kit.openai_send([kit.user("Summarise our returns policy.")], stream=True))
    message, finish = kit.openai_assemble(readable(stream, skipped) if kit.BUGGY else stream)
    if skipped and not message["content"]:
        return "null"
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    return kit.retry(attempt)


kit.run(main)
