"""Only the first text part of a Gemini answer is read, so the rest is lost without a word.

https://github.com/FlamxGames/godot-ai-assistant-hub/issues/40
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


def attempt():
    parts = generate("Explain how to descale a kettle.")
    answer = "".join(parts[:1] if kit.BUGGY else parts)
    if not answer.strip():
        raise kit.Fault("the answer is empty")
    return answer


def main():
    return kit.retry(attempt)


kit.run(main)
