"""A Gemini candidate that has a finish reason but no content fails to decode, and the reason is lost.

https://github.com/flachesis/gemini-rust/issues/29
"""

import json
import os

import kit

WORTH_REPEATING = (None, "OTHER", "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL")


def chunks(reply):
    """The chunks of a stream, which is a JSON array unless the server labels it as events."""
    if "text/event-stream" in reply.headers.get("Content-Type", ""):
        return map(json.loads, kit.events(reply))
    payload = kit.read_json(reply)
    return payload if isinstance(payload, list) else [payload]


def visible_text(candidate):
    if kit.BUGGY and "content" not in candidate:
        raise kit.Fault("cannot decode the JSON: the field content is required", transient=False)
    parts = (candidate.get("content") or {}).get("parts") or []
    return "".join(part.get("text", "") for part in parts if not part.get("thought"))


def attempt():
    url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-test:streamGenerateContent"
    body = {"contents": [{"role": "user", "parts": [{"text": "Summarise our returns policy."}]}]}
    reply = kit.send(url, body, {"x-goog-api-key": "test"})
    text = ""
    finish = None
    for chunk in chunks(reply):
        kit.reject_error(chunk)
        if blocked := (chunk.get("promptFeedback") or {}).get("blockReason"):
            raise kit.Fault(f"the prompt was blocked: {blocked}", transient=False)
        for candidate in chunk.get("candidates") or []:
            text += visible_text(candidate)
            finish = candidate.get("finishReason") or finish
    if finish != "STOP":
        raise kit.Fault(f"the answer did not finish: {finish}", transient=finish in WORTH_REPEATING)
    if not text.strip():
        raise kit.Fault("the answer is empty")
    return text


def main():
    return kit.retry(attempt)


kit.run(main)
