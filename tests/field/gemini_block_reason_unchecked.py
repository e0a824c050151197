"""Gemini's finishReason is not checked for SAFETY or RECITATION, so a blocked reply passes for the answer.

https://github.com/takeshy/obsidian-gemini-helper/pull/77
"""

import os
import re

import kit


def once():
    url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-test:generateContent"
    body = {"contents": [{"role": "user", "parts": [{"text": "Summarise my note about kettles."}]}]}
    payload = kit.read_json(kit.send(url, body, {"x-goog-api-key": "test"}))
    kit.reject_error(payload)
    if reason := (payload.get("promptFeedback") or {}).get("blockReason"):
        raise kit.Fault(f"the prompt was blocked: {reason}", transient=False)
    candidate = payload["candidates"][0]
    parts = (candidate.get("content") or {}).get("parts") or []
    text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
    finish = candidate.get("finishReason")
    if kit.BUGGY and finish in ("SAFETY", "RECITATION"):
        return text
    if finish != "STOP":
        transient = finish in (None, "OTHER", "MALFORMED_FUNCTION_CALL")
        raise kit.Fault(f"the answer was blocked or cut off: {finish}", transient=transient)
    if not text.strip():
        raise kit.Fault("the answer is empty")
    return text


def pause(fault, attempt):
    if delay := re.search(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"', fault.body):
        fault.wait = max(fault.wait, float(delay[1]))
    kit.pause(fault, attempt)


def main():
    return kit.retry(once, pause=pause)


kit.run(main)
