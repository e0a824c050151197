"""Every event in the body of an Anthropic stream is assumed to hold text, so a ping or an error event is a crash.

https://github.com/vercel/ai/pull/447
"""

import json
import time

import kit

PROMPT = "Describe our gift wrapping service."


def with_pings(reply):
    """Like kit.events, but it passes on the pings that come once the text has begun."""
    fields = []
    begun = False
    progress = time.monotonic()
    for line in kit.lines(reply):
        if line.startswith("data:"):
            fields.append(line[5:].removeprefix(" "))
        elif not line:
            data = "\n".join(fields)
            fields = []
            if not kit.is_keep_alive(data):
                yield data
                begun = begun or "content_block_delta" in data
                progress = time.monotonic()
            elif begun and data.strip():
                yield data
        if time.monotonic() - progress > kit.TIMEOUT:
            raise kit.Fault("the stream stalled")


def read_pieces():
    pieces = []
    stop = None
    for data in with_pings(kit.anthropic_send([kit.user(PROMPT)], stream=True)):
        event = json.loads(data)
        if event["type"] in ("ping", "error"):
            return [*pieces, event.get("text")]
        if event["type"] == "content_block_delta":
            pieces.append(event["delta"].get("text", ""))
        elif event["type"] == "message_delta":
            stop = event["delta"].get("stop_reason") or stop
        elif event["type"] == "message_stop":
            return [kit.anthropic_checked("".join(pieces), stop)]
    raise kit.Fault("the stream ended early")


def main():
    if kit.BUGGY:
        return "".join(piece[:] for piece in kit.retry(read_pieces))
    return kit.claude(PROMPT, stream=True)


kit.run(main)
