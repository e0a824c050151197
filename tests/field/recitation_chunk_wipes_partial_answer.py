"""A Gemini chunk without content breaks the reader, which shows an obscure error and loses the text so far.

https://github.com/continuedev/continue/pull/1511
"""

import json
import os

import kit


def checked(text, finish):
    if finish is None:
        raise kit.Fault("the answer did not finish")
    if finish != "STOP":
        transient = finish in ("OTHER", "MALFORMED_FUNCTION_CALL")
        raise kit.Fault(f"Gemini stopped the answer: {finish}", transient=transient)
    if not text.strip():
        raise kit.Fault("the answer is empty")
    return text


def candidate_of(payload):
    kit.reject_error(payload)
    if reason := (payload.get("promptFeedback") or {}).get("blockReason"):
        raise kit.Fault(f"Gemini blocked the prompt: {reason}", transient=False)
    return (payload.get("candidates") or [{}])[0]


def text_in(candidate):
    parts = (candidate.get("content") or {}).get("parts") or []
    return "".join(part.get("text", "") for part in parts if not part.get("thought"))


def send(method, prompt):
    url = f"{os.environ['GOOGLE_GEMINI_BASE_URL']}/v1beta/models/gemini-test:{method}"
    return kit.send(url, {"contents": [{"role": "user", "parts": [{"text": prompt}]}]}, {"x-goog-api-key": "test"})


def attempt(prompt):
    text = ""
    finish = None
    for data in kit.events(send("streamGenerateContent?alt=sse", prompt)):
        candidate = candidate_of(json.loads(data))
        finish = candidate.get("finishReason") or finish
        if kit.BUGGY and candidate and finish != "STOP":
            try:
                text += "".join(part["text"] for part in candidate["content"]["parts"] if not part.get("thought"))
            except (KeyError, TypeError) as error:
                raise kit.Fault(repr(error), transient=False) from error
        else:
            text += text_in(candidate)
    try:
        return checked(text, finish)
    except kit.Fault as fault:
        if text and not fault.transient:
            raise kit.Fault(f"{fault}; the incomplete text was: {text}", transient=False) from fault
        raise


def main():
    return kit.retry(lambda: attempt("Explain what a binary search does."))


kit.run(main)
