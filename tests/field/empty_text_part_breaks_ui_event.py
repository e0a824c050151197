"""Empty text parts from Gemini are passed to a display event that forbids empty content, which crashes the run.

https://github.com/ag2ai/ag2/pull/2753
"""

import os
import re

import kit


def generate(prompt):
    """The text parts of a finished candidate."""
    url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-test:generateContent"
    body = {"contents": [{"role": "user", "parts": [{"text": prompt}]}]}
    try:
        payload = kit.read_json(kit.send(url, body, {"x-goog-api-key": "test"}))
    except kit.Fault as fault:
        if delay := re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', fault.body):
            fault.wait = max(fault.wait, float(delay[1]))
        raise
    kit.reject_error(payload)
    if blocked := (payload.get("promptFeedback") or {}).get("blockReason"):
        raise kit.Fault(f"the prompt was blocked: {blocked}", transient=False)
    candidate = payload["candidates"][0]
    finish = candidate.get("finishReason")
    if finish != "STOP":
        transient = finish in (None, "OTHER", "MALFORMED_FUNCTION_CALL")
        raise kit.Fault(f"the answer did not finish: {finish}", transient=transient)
    parts = (candidate.get("content") or {}).get("parts") or []
    return [part["text"] for part in parts if "text" in part and not part.get("thought")]


def content_event(text):
    if not text:
        raise RuntimeError("a content event needs at least one character")
    return {"type": "content", "delta": text}


def attempt():
    parts = generate("Describe our loyalty scheme.")
    events = [content_event(text) for text in parts if kit.BUGGY or text]
    answer = "".join(event["delta"] for event in events)
    if not answer.strip():
        raise kit.Fault("the answer is empty")
    return answer


def main():
    return kit.retry(attempt)


kit.run(main)
