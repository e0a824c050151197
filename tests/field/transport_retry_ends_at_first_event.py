"""Connection failures are retried only before the first event, so one drop or stall in a stream ends the turn.

https://github.com/moonbitlang/openseek/pull/1363
"""

import kit

TRANSPORT = (
    "the connection failed",
    "the reply was cut short",
    "the stream stalled",
    "the answer did not finish: None",
)


def attempt(messages, options):
    received = []

    def noted(stream):
        for data in stream:
            received.append(data)
            yield data

    try:
        reply = kit.openai_send(messages, stream=True, **options)
        return kit.openai_checked(*kit.openai_assemble(noted(kit.events(reply))))
    except kit.Fault as fault:
        if kit.BUGGY and received and str(fault).startswith(TRANSPORT):
            fault.transient = False
        raise


def chat(messages, **options):
    return kit.retry(lambda: attempt(messages, options))


def main():
    return kit.converse("Explain how to undo the last commit.", [], chat=chat)


kit.run(main)
