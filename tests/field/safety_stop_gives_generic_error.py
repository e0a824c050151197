"""Gemini's SAFETY finish reason is ignored, and the incomplete token counts that come with it cause a generic error.

https://github.com/elastic/kibana/pull/192304
"""

import os

import kit_gemini
from kit import BUGGY, Fault, read_json, reject_error, retry, run, send


def generate(prompt):
    url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-test:generateContent"
    body = {"contents": [{"role": "user", "parts": [{"text": prompt}]}]}
    payload = read_json(send(url, body, {"x-goog-api-key": "test"}))
    reject_error(payload)
    if reason := (payload.get("promptFeedback") or {}).get("blockReason"):
        raise Fault(f"the prompt was blocked: {reason}", transient=False)
    return payload


def attempt():
    payload = generate("Summarise this security alert.")
    candidate = payload["candidates"][0]
    text, finish = kit_gemini.text_in(candidate), candidate.get("finishReason")
    if BUGGY and finish == "SAFETY":
        if "candidatesTokenCount" not in (payload.get("usageMetadata") or {}) or not text.strip():
            raise Fault("an unexpected error occurred: cannot read properties of undefined", transient=False)
        return text
    return kit_gemini.checked(text, finish)


def main():
    return retry(attempt)


run(main)
