"""An error event in an Anthropic stream is only logged as an unknown type, and the partial text counts as complete.

https://github.com/jeremychone/rust-genai/pull/245
"""

import json
import sys

import kit


def attempt():
    unknown = []

    def known(stream):
        for data in stream:
            if kit.BUGGY and json.loads(data)["type"] == "error":
                unknown.append(data)
                print("warning: skipping an event of unknown type: error", file=sys.stderr)
            else:
                yield data

    reply = kit.anthropic_send([kit.user("Explain our returns policy.")], stream=True)
    text, stop = kit.anthropic_assemble(known(kit.events(reply)))
    return text if unknown else kit.anthropic_checked(text, stop)


def main():
    return kit.retry(attempt)


kit.run(main)
