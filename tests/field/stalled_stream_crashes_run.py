"""The timeout on a stalled stream goes past the loop's error handling, so the run crashes with no explanation.

https://github.com/frontman-ai/frontman/pull/704
"""

import kit


class CallExit(Exception):
    """The reader of a stream gave up waiting. This is not a fault that the loop knows of."""


def chunks(reply):
    try:
        yield from kit.events(reply)
    except kit.Fault as fault:
        stalled = isinstance(fault.__cause__, TimeoutError) or "stalled" in str(fault)
        if not stalled:
            raise
        if kit.BUGGY:
            raise CallExit("time out") from None
        raise kit.Fault(f"the model's stream stalled: nothing came for {kit.TIMEOUT:.0f} s") from fault


def attempt():
    reply = kit.openai_send([kit.user("How do I centre this button?")], stream=True)
    message, finish = kit.openai_assemble(chunks(reply))
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    return kit.retry(attempt)


kit.run(main)
