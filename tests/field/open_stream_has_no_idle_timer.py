"""Once a stream is open there is no inactivity timer, so a provider that goes silent freezes the turn for ever.

https://github.com/earendil-works/pi/issues/8331
"""

from kit import BUGGY, TIMEOUT, anthropic_assemble, anthropic_checked, anthropic_send, events, retry, run, user


def attempt():
    reply = anthropic_send([user("Plan the stock-take.")], stream=True)
    if BUGGY:
        reply.fp.raw._sock.settimeout(None)
    stream = events(reply, patience=float("inf") if BUGGY else TIMEOUT)
    return anthropic_checked(*anthropic_assemble(stream))


def main():
    return retry(attempt)


run(main)
