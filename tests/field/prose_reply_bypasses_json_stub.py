"""A reply with no JSON in it raises an uncaught error, although the caller supplied a stub to fall back on.

https://github.com/openvang/vanguarstew/issues/809
"""

import json
import sys

import kit


def object_in(text):
    for start, character in enumerate(text):
        if character == "{":
            try:
                return json.JSONDecoder().raw_decode(text, start)[0]
            except ValueError:
                continue
    raise ValueError(f"there is no JSON object in {text[:80]!r}")


def ask_for_json(prompt, stub):
    text = kit.ask(prompt)
    if kit.BUGGY:
        return object_in(text)
    try:
        return object_in(text)
    except ValueError as error:
        print(f"warning: using the stub, because {error}", file=sys.stderr)
        return stub


def main():
    stub = {"action": "wait", "reason": "no decision was made, because the model's reply could not be read"}
    decision = ask_for_json("Should this patch be merged? Answer in JSON with the keys action and reason.", stub)
    if not all(isinstance(decision.get(key), str) for key in stub):
        raise kit.Fault(f"the decision lacks an action or a reason: {decision}", transient=False)
    return f"{decision['action']}: {decision['reason']}"


kit.run(main)
