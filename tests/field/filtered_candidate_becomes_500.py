"""A check for missing content comes before the finish reason, so a Gemini safety stop becomes an internal error.

https://github.com/epam/ai-dial-adapter-vertexai/pull/149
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


def adapter():
    candidate = generate("Write a product description.")["candidates"][0]
    text, finish = kit_gemini.text_in(candidate), candidate.get("finishReason")
    if finish == "SAFETY":
        if BUGGY and not text:
            raise Fault("HTTP 500: internal error, no content in the model's reply", status=500)
        return {"content": text, "finish_reason": "content_filter"}
    return {"content": kit_gemini.checked(text, finish), "finish_reason": "stop"}


def main():
    choice = retry(adapter)
    if choice["finish_reason"] == "content_filter":
        raise Fault("the answer was blocked by the content filter (SAFETY)", transient=False)
    return choice["content"]


run(main)
