"""The client takes each HTTP chunk of a stream for one event, so parsing breaks when two events arrive together.

https://github.com/ggml-org/llama.cpp/issues/9502
"""

import re
import time

import kit


def one_event_per_chunk(reply):
    pending = ""
    progress = time.monotonic()
    for piece in kit.pieces(reply):
        pending += piece
        text = re.sub(r"\r\n?", "\n", pending)
        if text.endswith("\n\n"):
            pending = ""
            fields = [line[5:].removeprefix(" ") for line in text.split("\n") if line.startswith("data:")]
            data = "\n".join(fields)
            if not kit.is_keep_alive(data):
                yield data
                progress = time.monotonic()
        if time.monotonic() - progress > kit.TIMEOUT:
            raise kit.Fault("the stream stalled")


def attempt():
    reply = kit.openai_send([kit.user("Describe our best kettle.")], stream=True)
    stream = one_event_per_chunk(reply) if kit.BUGGY and reply.chunked else kit.events(reply)
    return kit.text_of(kit.openai_checked(*kit.openai_assemble(stream)))


def main():
    return kit.retry(attempt)


kit.run(main)
