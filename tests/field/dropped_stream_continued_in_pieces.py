"""A dropped stream is treated as a length stop and continued, so the answer is a patchwork of partial replies.

https://github.com/NousResearch/hermes-agent/issues/77000
"""

import json

import kit

CONTINUATIONS = 4


class Dropped(kit.Fault):
    """A stream that ended early, after it had sent `text`."""

    def __init__(self, text):
        super().__init__("the stream dropped before the answer was complete")
        self.text = text


def attempt(messages):
    reply = kit.openai_send(messages, stream=True)
    received = []
    try:
        for data in kit.events(reply):
            received.append(data)
            if data == "[DONE]":
                break
            kit.reject_error(json.loads(data))
    except kit.Fault as fault:
        if fault.body or not received:
            raise
    message, finish = kit.openai_assemble(received)
    if finish is None and message["content"]:
        raise Dropped(message["content"])
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    messages = [kit.user("Explain in four sentences how a kettle works.")]
    if not kit.BUGGY:
        return kit.retry(lambda: attempt(messages))
    answer = ""
    for _ in range(1 + CONTINUATIONS):
        try:
            return answer + kit.retry(
                lambda: attempt(messages), lambda fault: fault.transient and not isinstance(fault, Dropped)
            )
        except Dropped as dropped:
            answer += dropped.text
            messages.extend([{"role": "assistant", "content": dropped.text}, kit.user("Go on from where you stopped.")])
    return answer


kit.run(main)
