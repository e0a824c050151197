"""Only a null finish_reason counts as 'still streaming', so a chunk that lacks the field ends the answer there.

https://github.com/alfredapp/openai-workflow/pull/52
"""

import json
from collections.abc import Iterator

import kit


def until_finished(stream: Iterator[str]) -> Iterator[str]:
    """Passes chunks on for as long as their finish reason is null."""
    for data in stream:
        yield data
        if data == "[DONE]":
            return
        choices = json.loads(data).get("choices")
        if choices and "finish_reason" not in choices[0]:
            yield json.dumps({"choices": [{"delta": {}, "finish_reason": "stop"}]})
            return


def stream_answer() -> str:
    stream = kit.events(kit.openai_send([kit.user("What can you help me with?")], stream=True))
    if kit.BUGGY:
        stream = until_finished(stream)
    message, finish = kit.openai_assemble(stream)
    return kit.text_of(kit.openai_checked(message, finish))


def main() -> str:
    return kit.retry(stream_answer)


kit.run(main)
