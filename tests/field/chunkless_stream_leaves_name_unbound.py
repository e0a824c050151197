"""The loop variable is used after reading a stream, so a stream with no messages ends in an UnboundLocalError.

https://github.com/run-llama/llama_index/pull/17884
"""

import json

import kit


def responses(reply):
    """The events received so far, after each chunk."""
    received = []
    for data in kit.events(reply):
        if data == "[DONE]":
            return
        received.append(data)
        yield received


def take_step(messages, **options):
    if not kit.BUGGY:
        latest = []
    for latest in responses(kit.openai_send(messages, **options)):
        kit.reject_error(json.loads(latest[-1]))
    return kit.openai_checked(*kit.openai_assemble(latest))


def chat(messages, **options):
    return kit.retry(lambda: take_step(messages, **options))


def main():
    return kit.converse("What state is order 7 in?", [kit.GET_ORDER], chat=chat, stream=True)


kit.run(main)
