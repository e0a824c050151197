"""Each network read is parsed alone and pieces that fail are skipped, so an event split between reads loses its text.

https://github.com/graniet/llm/pull/90
"""

import json

import kit


def unbuffered_events(reply):
    for piece in kit.pieces(reply):
        for line in piece.splitlines():
            if not line.startswith("data:"):
                continue
            data = line[5:].strip()
            try:
                if data != "[DONE]":
                    json.loads(data)
            except ValueError:
                continue
            yield data


def attempt():
    reply = kit.openai_send([kit.user("Explain the returns policy.")], stream=True)
    stream = unbuffered_events(reply) if kit.BUGGY else kit.events(reply)
    return kit.text_of(kit.openai_checked(*kit.openai_assemble(stream)))


def main():
    return kit.retry(attempt)


kit.run(main)
