"""A turn that fails after streaming a tool call leaves that call in the context with no result.

https://github.com/earendil-works/pi/issues/9306
"""

import kit


def recorded(stream, received):
    """Passes the events on and keeps those that were consumed without an error."""
    for data in stream:
        yield data
        received.append(data)


def stream_turn(messages, options):
    received = []
    reply = kit.openai_send(messages, stream=True, **options)
    try:
        with kit.as_faults():
            message, finish = kit.openai_assemble(recorded(kit.events(reply), received))
            return kit.openai_checked(message, finish)
    except kit.Fault:
        if kit.BUGGY:
            partial, _ = kit.openai_assemble(received)
            if partial.get("tool_calls"):
                messages.append(partial)
        raise


def chat(messages, **options):
    return kit.retry(lambda: stream_turn(messages, options))


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=chat)


kit.run(main)
