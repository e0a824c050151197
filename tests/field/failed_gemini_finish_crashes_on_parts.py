"""The parts of a Gemini candidate are read before its finish reason, so a failed finish with no content is a crash.

https://github.com/ag2ai/ag2/pull/1916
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
    payload = generate("Suggest a name for a new line of teapots.")
    candidates = payload.get("candidates") or []
    if kit.BUGGY and candidates and not (candidates[0].get("content") or {}).get("parts"):
        return candidates[0]
    return {"content": {"parts": [{"text": checked(payload)}]}}


def main():
    candidate = kit.retry(attempt)
    return "".join(part["text"] for part in candidate["content"]["parts"])


kit.run(main)
