"""A stream that finishes properly with no text and no tool call is not retried, and the run ends as a success.

https://github.com/dust-tt/dust/pull/29534
"""

import kit


def attempt(messages, **options):
    reply = kit.openai_send(messages, **options)
    message, finish = kit.openai_assemble(kit.events(reply))
    empty = not any(message.get(key) for key in ("content", "tool_calls", "refusal"))
    if kit.BUGGY and empty and finish == "stop":
        return message
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    return kit.retry(lambda: attempt(messages, **options))


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=chat, stream=True)


kit.run(main)
