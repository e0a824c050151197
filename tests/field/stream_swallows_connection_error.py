"""A connection that breaks in mid-stream just ends the stream, so the partial text passes as the whole answer."""

import http.client

from kit import BUGGY, Fault, events, openai_assemble, openai_checked, openai_send, retry, run, text_of, user


def was_cut(fault):
    broke = isinstance(fault.__cause__, (ConnectionError, http.client.HTTPException))
    return broke or str(fault) == "the reply was cut short"


def flow(reply):
    try:
        yield from events(reply)
    except Fault as fault:
        if not (BUGGY and was_cut(fault)):
            raise


def stream_once(messages):
    message, finish = openai_assemble(flow(openai_send(messages, stream=True)))
    if BUGGY and finish is None:
        return message["content"]
    return text_of(openai_checked(message, finish))


def main():
    messages = []
    for prompt in ("Explain how a kettle switches itself off.", "Now explain how to descale one."):
        messages.append(user(prompt))
        answer = retry(lambda: stream_once(messages))
        messages.append({"role": "assistant", "content": answer})
        print(answer)


run(main)
