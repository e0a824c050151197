"""The loop does not expect a reply with nothing in it, and crashes on one.

https://github.com/aj47/SpeakMCP/issues/172
"""

import kit


class EmptyReplyError(Exception):
    """What the model client raises for a turn with no text and no calls."""


def complete(messages, **options):
    message, finish = kit.openai_whole(kit.openai_send(messages, **options))
    if finish == "stop" and not any(message.get(key) for key in ("content", "tool_calls", "refusal")):
        raise EmptyReplyError("the model sent no content")
    return kit.openai_checked(message, finish)


def turn(messages, **options):
    try:
        return complete(messages, **options)
    except EmptyReplyError as error:
        if kit.BUGGY:
            raise
        raise kit.Fault(str(error)) from error


def chat(messages, **options):
    return kit.retry(lambda: turn(messages, **options))


def main():
    return kit.converse("Look up order 7.", [kit.GET_ORDER], chat=chat)


kit.run(main)
