"""A stream that breaks or times out after it has opened is not retried, and the error loses its cause.

https://github.com/devlawey/filar/issues/374
"""

from kit import BUGGY, Fault, events, openai_assemble, openai_checked, openai_send, retry, run, text_of, user


def body_events(reply):
    try:
        yield from events(reply)
    except Fault:
        if BUGGY:
            raise Fault("stream error: error decoding response body", transient=False) from None
        raise


def attempt():
    reply = openai_send([user("How do I find the largest files in a folder?")], stream=True)
    return text_of(openai_checked(*openai_assemble(body_events(reply))))


def main():
    return retry(attempt)


run(main)
