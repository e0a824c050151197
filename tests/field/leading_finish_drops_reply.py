"""A Gemini finish reason that comes before any content ends the stream, and the reply that follows is lost.

https://github.com/Chevey339/kelivo/pull/1002
"""

import json
import os

import kit

BODY = {"contents": [{"role": "user", "parts": [{"text": "Suggest a gift for a tea drinker."}]}]}


def checked(text, finish):
    if finish is None:
        raise kit.Fault("the answer did not finish")
    if finish != "STOP":
        raise kit.Fault(f"the answer was cut off: {finish}", transient=finish in ("OTHER", "MALFORMED_FUNCTION_CALL"))
    if not text.strip():
        raise kit.Fault("the answer is empty")
    return text


def candidate_of(payload):
    """The text and the finish reason in one payload."""
    kit.reject_error(payload)
    if reason := (payload.get("promptFeedback") or {}).get("blockReason"):
        raise kit.Fault(f"the prompt was blocked: {reason}", transient=False)
    candidate = (payload.get("candidates") or [{}])[0]
    parts = (candidate.get("content") or {}).get("parts") or []
    text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    return text, candidate.get("finishReason")


def attempt():
    url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-test:streamGenerateContent?alt=sse"
    reply = kit.send(url, BODY, {"x-goog-api-key": "test"})
    text = ""
    finish = None
    for data in kit.events(reply):
        piece, finish = candidate_of(json.loads(data))
        text += piece
        if finish == "STOP" and not text:
            if kit.BUGGY:
                return text
            continue
        if finish:
            break
    return checked(text, finish)


def main():
    return kit.retry(attempt)


kit.run(main)
