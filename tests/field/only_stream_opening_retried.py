"""Retries cover only the opening of a request, so a stream that breaks or ends early stops the run."""

from kit import (
    BUGGY,
    GET_ORDER,
    SEARCH,
    Fault,
    as_faults,
    converse,
    events,
    openai_assemble,
    openai_checked,
    openai_send,
    retry,
    run,
)

INTERRUPTIONS = ("the connection failed", "the reply was cut short", "the answer did not finish: None")


def step(messages, options):
    reply = openai_send(messages, **options)
    try:
        with as_faults():
            return openai_checked(*openai_assemble(events(reply)))
    except Fault as fault:
        if BUGGY and str(fault).startswith(INTERRUPTIONS):
            raise Fault(f"the stream was interrupted: {fault}", transient=False) from fault
        raise


def chat(messages, **options):
    return retry(lambda: step(messages, options))


def main():
    return converse("Look up order 7 and find a matching kettle.", [GET_ORDER, SEARCH], chat=chat, stream=True)


run(main)
