"""The stream loop ignores a chunk that carries an error and falls through to its done event, so a failed turn is
recorded as a success.

https://github.com/use-agent-os/agent-os/pull/2608
"""

import json

import kit


def turn(prompt):
    kept = []
    skipped = False
    for data in kit.events(kit.openai_send([kit.user(prompt)], stream=True)):
        if data == "[DONE]":
            break
        if kit.BUGGY and json.loads(data).get("error"):
            skipped = True
            continue
        kept.append(data)
    message, finish = kit.openai_assemble(kept)
    if skipped:
        # Nothing has noted the failure, so the loop's end gives the done event.
        return message["content"]
    return kit.text_of(kit.openai_checked(message, finish))


def main():
    return kit.retry(lambda: turn("Explain how to track a parcel."))


kit.run(main)
