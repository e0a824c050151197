"""Only the opening of the model's stream is retried, so one drop in mid-stream fails the whole run.

https://github.com/minusxai/minusx/pull/652
"""

import kit

MESSAGES = [kit.user("Describe last month's sales trend.")]


def open_stream():
    return kit.openai_send(MESSAGES, stream=True)


def consume(reply):
    with kit.as_faults():
        message, finish = kit.openai_assemble(kit.events(reply))
        checked = kit.openai_checked(message, finish)
        return kit.text_of(checked)


def main():
    if kit.BUGGY:
        reply = kit.retry(open_stream)
        return consume(reply)
    return kit.retry(lambda: consume(open_stream()))


kit.run(main)
