"""An error chunk in a stream is dropped, and that stream, like one that closes empty, is passed on as finished.

https://github.com/odysseus-dev/odysseus/pull/736
"""

import json

import kit


def attempt(prompt):
    stream = kit.events(kit.openai_send([kit.user(prompt)], stream=True))
    kept = []
    dropped = False
    for data in stream:
        if kit.BUGGY and data != "[DONE]" and json.loads(data).get("error"):
            dropped = True
            continue
        kept.append(data)
        if data == "[DONE]":
            break
        kit.reject_error(json.loads(data))
    message, finish = kit.openai_assemble(kept)
    if kit.BUGGY and (dropped or not kept):
        return message["content"]
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    return kit.retry(lambda: attempt("Describe how an order is shipped."))


kit.run(main)
