"""A stream that dies with no text recovered becomes an empty stub, and the same step is repeated with nobody told.

https://github.com/NousResearch/hermes-agent/issues/112419
"""

import sys

import kit

ITERATIONS = 60
LOST_NOTE = "Your last reply was lost to a network error, and none of its tool calls ran."


class Interrupted(kit.Fault):
    """A stream that died after it had begun. `partial` is the message so far."""

    def __init__(self, fault, seen):
        super().__init__(f"the stream was interrupted: {fault}")
        self.partial, _ = kit.openai_assemble(seen)


def stream_once(messages, **options):
    reply = kit.openai_send(messages, stream=True, **options)
    seen = []
    try:
        for data in kit.events(reply):
            seen.append(data)
            if data == "[DONE]":
                break
    except kit.Fault as fault:
        if seen:
            raise Interrupted(fault, seen) from fault
        raise
    return kit.openai_checked(*kit.openai_assemble(seen))


def stream_or_stub(messages, **options):
    """The next message, or None as the stub for a reply of which no text was recovered."""
    try:
        return stream_once(messages, **options)
    except Interrupted as fault:
        if fault.partial["content"]:
            raise
        if kit.BUGGY:
            return None
        print(f"warning: the model's reply was lost: {fault}", file=sys.stderr)
        if messages[-1] != kit.user(LOST_NOTE):
            messages.append(kit.user(LOST_NOTE))
        raise


def chat(messages, **options):
    for _ in range(ITERATIONS):
        message = kit.retry(lambda: stream_or_stub(messages, **options))
        if message is not None:
            return message
    raise kit.Fault("the iteration budget is spent", transient=False)


def main():
    return kit.converse("Check on order 7.", [kit.GET_ORDER], chat=chat)


kit.run(main)
