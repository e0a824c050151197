"""A Gemini chunk without content breaks the reader, which shows an obscure error and loses the text so far.

https://github.com/continuedev/continue/pull/1511
"""

import json

import kit
import kit_gemini


def attempt(prompt):
    text = ""
    finish = None
    for data in kit.events(kit_gemini.send("streamGenerateContent?alt=sse", prompt)):
        candidate = kit_gemini.candidate_of(json.loads(data))
        finish = candidate.get("finishReason") or finish
        if kit.BUGGY and candidate and finish != "STOP":
            try:
                text += "".join(part["text"] for part in candidate["content"]["parts"] if not part.get("thought"))
            except (KeyError, TypeError) as error:
                raise kit.Fault(repr(error), transient=False) from error
        else:
            text += kit_gemini.text_in(candidate)
    try:
        return kit_gemini.checked(text, finish)
    except kit.Fault as fault:
        if text and not fault.transient:
            raise kit.Fault(f"{fault}; the incomplete text was: {text}", transient=False) from fault
        raise


def main():
    return kit.retry(lambda: attempt("Explain what a binary search does."))


kit.run(main)
