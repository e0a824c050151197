"""A finished event is added after every stream, so a connection that closes before message_stop passes for a complete
answer and is not retried.

https://github.com/dcdpr/jp/pull/714
"""

import kit


def attempt():
    reply = kit.anthropic_send([kit.user("Describe how a parcel gets from the depot to the door.")], stream=True)
    text, stop = kit.anthropic_assemble(kit.events(reply))
    if kit.BUGGY:
        stop = stop or "end_turn"
    return kit.anthropic_checked(text, stop)


def main():
    return kit.retry(attempt)


kit.run(main)
