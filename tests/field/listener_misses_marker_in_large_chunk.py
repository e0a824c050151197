"""The stream listener spots a field's opening marker only where a chunk ends with it, so nothing is shown live when the
provider sends large chunks.

https://github.com/stanfordnlp/dspy/issues/8211
"""

import json
import sys

import kit

MARKER = "[[answer]]"


def listen(stream):
    """Passes the events on, and shows the answer field on stderr as it arrives."""
    seen = ""
    started = False
    for data in stream:
        choices = [] if data == "[DONE]" else json.loads(data).get("choices") or []
        piece = "".join((choice.get("delta") or {}).get("content") or "" for choice in choices)
        if not started:
            seen += piece
            started = seen.rstrip().endswith(MARKER) if kit.BUGGY else MARKER in seen
            piece = seen.partition(MARKER)[2]
        if started:
            print(piece, end="", file=sys.stderr, flush=True)
        yield data


def attempt():
    prompt = f"Write {MARKER} and then say how long delivery takes."
    try:
        stream = listen(kit.events(kit.openai_send([kit.user(prompt)], stream=True)))
        text = kit.text_of(kit.openai_checked(*kit.openai_assemble(stream)))
    finally:
        print(file=sys.stderr)
    answer = text.partition(MARKER)[2].strip()
    if not answer:
        raise kit.Fault("the reply has no answer field")
    return answer


def main():
    return kit.retry(attempt)


kit.run(main)
