"""A Gemini reply with prompt feedback and no candidates counts as a normal answer unless it names a block reason.

https://github.com/maximhq/bifrost/pull/2590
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
    payload = kit_gemini.generate("Describe our best kettle.")
    feedback = payload.get("promptFeedback")
    if feedback is not None and not payload.get("candidates"):
        reason = feedback.get("blockReason")
        if BUGGY and not reason:
            return ""
        raise Fault(f"the content filter blocked the prompt: {reason or 'no reason given'}", transient=False)
    return checked(*first_candidate(payload))


def main():
    return retry(attempt)


run(main)
