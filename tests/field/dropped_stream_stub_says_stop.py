"""The text saved from a dropped stream is labelled as a normal stop, so the loop ends with the task unfinished."""

from kit import (
    ATTEMPTS,
    BUGGY,
    GET_ORDER,
    SEARCH,
    Fault,
    converse,
    events,
    openai_assemble,
    openai_checked,
    openai_send,
    pause,
    retry,
    run,
    user,
)

CARRY_ON = "Your last reply was cut off. Carry on with the task, and give your answer in full."


def stream_once(messages, **options):
    """The message and its finish reason. If the connection fails after some text, a stub holds that text."""
    reply = openai_send(messages, stream=True, **options)
    dropped = []

    def until_dropped():
        try:
            yield from events(reply)
        except Fault as fault:
            dropped.append(fault)

    message, finish = openai_assemble(until_dropped())
    stub = {"role": "assistant", "content": message["content"]}
    has_text = bool(message["content"].strip())
    if dropped and not finish:
        if not has_text:
            raise dropped[0]
        return stub, "stop" if BUGGY else "length"
    if finish == "length" and has_text:
        return stub, finish
    return openai_checked(message, finish), finish


def chat(messages, **options):
    for attempt in range(ATTEMPTS):
        message, finish = retry(lambda: stream_once(messages, **options))
        if finish != "length":
            return message
        messages.extend([message, user(CARRY_ON)])
        pause(Fault("the reply was cut off"), attempt)
    raise Fault(f"the reply was cut off {ATTEMPTS} times", transient=False)


def main():
    return converse("Look up order 7 and find a matching kettle.", [GET_ORDER, SEARCH], chat=chat)


run(main)
