"""The SSE parser splits events only at two line feeds, so every chunk of a stream with CRLF line ends is dropped.

https://github.com/miruamel/xuan/issues/194
"""

import time

from kit import (
    BUGGY,
    TIMEOUT,
    Fault,
    is_keep_alive,
    lines,
    openai_assemble,
    openai_checked,
    openai_send,
    pieces,
    retry,
    run,
    text_of,
    user,
)


def blocks(reply):
    """The data of each event, or an empty string whenever bytes arrive."""
    buffer = ""
    for piece in pieces(reply) if BUGGY else (line + "\n" for line in lines(reply)):
        *complete, buffer = (buffer + piece).split("\n\n")
        for block in complete:
            yield "\n".join(line[5:].strip() for line in block.split("\n") if line.startswith("data:"))
        yield ""


def chunks(reply):
    progress = time.monotonic()
    for data in blocks(reply):
        if not is_keep_alive(data):
            yield data
            progress = time.monotonic()
        elif time.monotonic() - progress > TIMEOUT:
            raise Fault("the stream stalled")


def attempt():
    reply = openai_send([user("Greet the customer.")], stream=True)
    return text_of(openai_checked(*openai_assemble(chunks(reply))))


def main():
    return retry(attempt)


run(main)
