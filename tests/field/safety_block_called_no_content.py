"""The reason why a Gemini reply is empty is not read, so a safety block is reported as a reply with no content.

https://github.com/xalgorix/xalgorix/issues/430
"""

import kit_gemini
from kit import BUGGY, Fault, retry, run


def first_candidate(payload):
    candidate = (payload.get("candidates") or [{}])[0]
    parts = (candidate.get("content") or {}).get("parts") or []
    return "".join(part.get("text", "") for part in parts if not part.get("thought")), candidate.get("finishReason")


def checked(text, finish):
    if finish != "STOP":
        again = finish in (None, "OTHER", "MALFORMED_FUNCTION_CALL")
        raise Fault(f"the answer did not finish: {finish}", transient=again)
    if not text.strip():
        raise Fault("no content in Gemini response")
    return text


def attempt():
    payload = kit_gemini.generate("Summarise the findings of the audit.")
    text, finish = first_candidate(payload)
    if BUGGY and not text.strip():
        raise Fault("no content in Gemini response")
    if reason := (payload.get("promptFeedback") or {}).get("blockReason"):
        raise Fault(f"Gemini blocked the prompt: {reason}", transient=False)
    if finish == "SAFETY":
        raise Fault("Gemini blocked the answer: SAFETY", transient=False)
    return checked(text, finish)


def main():
    return retry(attempt)


run(main)
