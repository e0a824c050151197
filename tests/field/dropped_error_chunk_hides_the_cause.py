"""An error-bearing chunk with no choices is dropped like a usage chunk, so the user hears only of an empty stream and
never of the real error.

https://github.com/NousResearch/hermes-agent/pull/65643
"""

import json
import re
import time

import kit


def events(reply):
    """Like kit.events, but a chunk with the provider's own error fields is not taken for a keep-alive."""
    fields = []
    progress = time.monotonic()
    for line in kit.lines(reply):
        if line.startswith("data:"):
            fields.append(line[5:].removeprefix(" "))
        elif not line:
            data = "\n".join(fields)
            fields = []
            if re.search(r'"error_(type|message)":\s*"', data) or not kit.is_keep_alive(data):
                yield data
                progress = time.monotonic()
        if time.monotonic() - progress > kit.TIMEOUT:
            raise kit.Fault("the stream stalled")


def complete(prompt):
    kept = []
    for data in events(kit.openai_send([kit.user(prompt)], stream=True)):
        if data == "[DONE]":
            break
        chunk = json.loads(data)
        if kit.BUGGY and not chunk.get("choices"):
            continue
        kit.reject_error(chunk)
        if reason := chunk.get("error_message") or chunk.get("error_type"):
            raise kit.Fault(f"the provider rejected the request: {reason}", transient=False)
        kept.append(data)
    if not kept:
        raise kit.Fault("the provider returned an empty stream with no finish reason")
    message = kit.openai_checked(*kit.openai_assemble(kept))
    return kit.text_of(message)


def main():
    return kit.retry(lambda: complete("Summarise this week's support tickets."))


kit.run(main)
