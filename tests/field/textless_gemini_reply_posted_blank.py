"""A Gemini response that has no text is posted as it is, with no message to say that the reply could not be made.

https://github.com/Mekann2904/obsidian-widget-board-plugin/pull/120
"""

import os

import kit


def generate(prompt):
    url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-test:generateContent"
    body = {"contents": [{"role": "user", "parts": [{"text": prompt}]}]}
    payload = kit.read_json(kit.send(url, body, {"x-goog-api-key": "test"}))
    kit.reject_error(payload)
    return payload


def text_in(candidate):
    parts = (candidate.get("content") or {}).get("parts") or []
    return "".join(part.get("text") or "" for part in parts if not part.get("thought"))


def checked(payload):
    if reason := (payload.get("promptFeedback") or {}).get("blockReason"):
        raise kit.Fault(f"Gemini blocked the prompt: {reason}", transient=False)
    candidate = payload["candidates"][0]
    finish = candidate.get("finishReason")
    if finish != "STOP":
        transient = finish in (None, "OTHER", "MALFORMED_FUNCTION_CALL")
        raise kit.Fault(f"Gemini did not finish: {finish}", transient=transient)
    if not text_in(candidate).strip():
        raise kit.Fault("Gemini's answer is empty")
    return text_in(candidate)


def attempt():
    payload = generate("Reply to this note: I finally tidied my desk today.")
    if kit.BUGGY and not text_in((payload.get("candidates") or [{}])[0]).strip():
        return ""
    return checked(payload)


def main():
    return f"AI reply: {kit.retry(attempt)}"


kit.run(main)
