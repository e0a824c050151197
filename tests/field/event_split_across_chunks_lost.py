"""Each HTTP chunk is parsed as if it held whole events, so an event that spans two chunks is lost.

https://github.com/liquidos-ai/AutoAgents/pull/99
"""

import json
import re
import time

import kit


def http_chunks(reply):
    """The body in the chunks that the server sent, whatever the size of this side's buffer."""
    chunk = ""
    for piece in kit.pieces(reply):
        chunk += piece
        if not reply.length and not (reply.chunked and reply.chunk_left):
            yield chunk
            chunk = ""


def data_of(block):
    fields = [line[5:].removeprefix(" ") for line in block.split("\n") if line.startswith("data:")]
    return "\n".join(fields)


def parses(data):
    try:
        json.loads(data)
    except ValueError:
        return False
    return True


def unbuffered_events(reply):
    progress = time.monotonic()
    for chunk in http_chunks(reply):
        *whole, rest = map(data_of, re.sub(r"\r\n?", "\n", chunk).split("\n\n"))
        if parses(rest):
            whole.append(rest)
        for data in whole:
            if not kit.is_keep_alive(data):
                yield data
                progress = time.monotonic()
        if time.monotonic() - progress > kit.TIMEOUT:
            raise kit.Fault("the stream stalled")


def attempt(messages, **options):
    reply = kit.openai_send(messages, **options)
    stream = unbuffered_events(reply) if kit.BUGGY else kit.events(reply)
    message, finish = kit.openai_assemble(stream)
    return kit.openai_checked(message, finish)


def chat(messages, **options):
    return kit.retry(lambda: attempt(messages, **options))


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], chat=chat, stream=True)


kit.run(main)
