"""A transient Gemini server error at the start of a stream is not retried, so the whole research turn ends in an
apology.

https://github.com/Embassy-of-the-Free-Mind/sourcelibrary-v2/pull/3070
"""

import json

import kit
import kit_gemini


def stream(prompt):
    text = ""
    finish = None
    for data in kit.events(kit_gemini.send("streamGenerateContent?alt=sse", prompt)):
        piece, reason = kit_gemini.text_and_finish(json.loads(data))
        text += piece
        finish = reason or finish
    return kit_gemini.checked(text, finish)


def again(fault):
    if kit.BUGGY and fault.status >= 500:
        return False
    return fault.transient


def main():
    try:
        notes = kit.retry(lambda: stream("List sources on early alchemy."), again)
        return kit.retry(lambda: stream(f"Answer the reader from these notes: {notes}"), again)
    except kit.Fault as fault:
        raise kit.Fault(f"Sorry, the librarian could not finish. Please try again. ({fault})") from fault


kit.run(main)
