"""Chunks without choices are skipped unread, so a permanent error in one is taken for an empty stream and replayed
until the retries run out.

https://github.com/NousResearch/hermes-agent/pull/65738
"""

import json
import re
import time

import kit


def inspect(chunk):
    kit.reject_error(chunk)
    if chunk.get("error_type") or chunk.get("error_message"):
        detail = f"{chunk.get('error_type')}: {chunk.get('error_message')}"
        raise kit.Fault(f"the provider reported {detail}", transient=False)


def with_choices(stream):
    for data in stream:
        if data == "[DONE]":
            return
        chunk = json.loads(data)
        if chunk.get("choices"):
            yield data
        elif not kit.BUGGY:
            inspect(chunk)


def events(reply):
    """Like kit.events, but a chunk with the provider's own error fields is not taken for a keep-alive."""
    fields = []
    progress = time.monotonic()
    for line in kit.lines(reply):
        if line.startswith("data:"):
            fields.append(line[5:].removeprefix(" "))
        elif not line:
            data = "\n".join(fields)
            fields = []
            if re.search(r'"error_(type|message)":\s*"', data) or not kit.is_keep_alive(data):
                yield data
                progress = time.monotonic()
        if time.monotonic() - progress > kit.TIMEOUT:
            raise kit.Fault("the stream stalled")


def complete(messages, **options):
    reply = kit.openai_send(messages, stream=True, **options)
    message, finish = kit.openai_assemble(with_choices(events(reply)))
    if finish is None and not message["content"] and not message.get("tool_calls"):
        raise kit.Fault("the provider returned an empty stream with no finish reason")
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    return kit.retry(lambda: complete(messages, **options))


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=chat)


kit.run(main)
