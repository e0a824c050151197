"""The stream reader takes the first choice of every chunk, so a chunk with an empty list of choices crashes the scan.

https://github.com/Tencent/AI-Infra-Guard/pull/168
"""

import json
import time

import kit


def events_by_first_choice(reply):
    fields = []
    progress = time.monotonic()
    for line in kit.lines(reply):
        if line.startswith("data:"):
            fields.append(line[5:].removeprefix(" "))
        elif not line:
            data = "\n".join(fields)
            fields = []
            if data.startswith("{") and "choices" in (chunk := json.loads(data)):
                kit.reject_error(chunk)
                data = json.dumps({"choices": [chunk["choices"][0]]})
            if not kit.is_keep_alive(data):
                yield data
                progress = time.monotonic()
        if time.monotonic() - progress > kit.TIMEOUT:
            raise kit.Fault("the stream stalled")


def attempt():
    reply = kit.openai_send([kit.user("Review this tool description for risks: looks up an order.")], stream=True)
    stream = events_by_first_choice(reply) if kit.BUGGY else kit.events(reply)
    return kit.text_of(kit.openai_checked(*kit.openai_assemble(stream)))


def again(fault):
    if kit.BUGGY and isinstance(fault.__cause__, IndexError):
        raise fault.__cause__ from None  # kit.retry wraps this error, which the reported code lets escape.
    return fault.transient


def main():
    return kit.retry(attempt, again)


kit.run(main)
