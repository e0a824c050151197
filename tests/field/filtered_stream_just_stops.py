"""The streaming connector discards the content filter's finish reason, so the stream stops with no message.

https://github.com/microsoft/semantic-kernel/issues/5289
"""

import kit


def stream_answer(prompt):
    reply = kit.openai_send([kit.user(prompt)], stream=True)
    message, finish = kit.openai_assemble(kit.events(reply))
    if kit.BUGGY and finish == "content_filter":
        return message["content"]
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    return kit.retry(lambda: stream_answer("How should I store kitchen knives?"))


kit.run(main)
