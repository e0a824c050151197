"""Only [DONE] counts as the end of a stream, so one that closes after its finish reason is failed as malformed.

https://github.com/experientiallabs/experiential/pull/962
"""

import kit


def relay(prompt):
    received = list(kit.events(kit.openai_send([kit.user(prompt)], stream=True)))
    message, finish = kit.openai_assemble(received)
    if kit.BUGGY and "[DONE]" not in received:
        committed = bool(message["content"])
        raise kit.Fault("502 malformed response: the stream had no terminal event", transient=not committed)
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    return kit.retry(lambda: relay("Write a short crime story set in a shop."))


kit.run(main)
