"""A model's thoughts may go round three more times before the agent acts, and it then halts instead of recovering.

https://github.com/google-gemini/gemini-cli/issues/26726
"""

import collections
import json

import kit


def watched(stream):
    """The events of a stream, until a line of thought has come up too often."""
    seen = collections.Counter()
    rest = ""
    for data in stream:
        if data != "[DONE]":
            for choice in json.loads(data).get("choices") or []:
                rest += (choice.get("delta") or {}).get("reasoning_content") or ""
            *thoughts, rest = rest.split("\n")
            seen.update(thought for thought in thoughts if len(thought) >= 30)
            if max(seen.values(), default=0) > (3 if kit.BUGGY else 1):
                raise kit.Fault("the model's thoughts are going in circles", transient=not kit.BUGGY)
        yield data


def attempt(prompt):
    with kit.openai_send([kit.user(prompt)], stream=True) as reply:
        return kit.text_of(kit.openai_checked(*kit.openai_assemble(watched(kit.events(reply)))))


def main():
    return kit.retry(lambda: attempt("Work out the cheapest way to ship three parcels."))


kit.run(main)
