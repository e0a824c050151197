"""The Gemini client takes the first finishReason for the end of the stream, and loses the text that follows it.

https://github.com/icebaker/ruby-nano-bots/pull/10
"""

import json
import os

import kit

PATH = "/v1beta/models/gemini-test:streamGenerateContent?alt=sse"


def generate(prompt):
    body = {"contents": [{"role": "user", "parts": [{"text": prompt}]}]}
    reply = kit.send(os.environ["GOOGLE_GEMINI_BASE_URL"] + PATH, body, {"x-goog-api-key": "test"})
    text = ""
    finish = None
    for data in kit.events(reply):
        chunk = json.loads(data)
        kit.reject_error(chunk)
        if reason := (chunk.get("promptFeedback") or {}).get("blockReason"):
            raise kit.Fault(f"the prompt was blocked: {reason}", transient=False)
        for candidate in (chunk.get("candidates") or [])[:1]:
            parts = (candidate.get("content") or {}).get("parts") or []
            text += "".join(part.get("text", "") for part in parts if not part.get("thought"))
            finish = candidate.get("finishReason") or finish
        if finish and kit.BUGGY:
            break
    if finish != "STOP":
        transient = finish in (None, "OTHER", "MALFORMED_FUNCTION_CALL")
        raise kit.Fault(f"the answer did not finish: {finish}", transient=transient)
    if not text.strip():
        raise kit.Fault("the answer is empty")
    return text


def main():
    return kit.retry(lambda: generate("Tell a short story about a lighthouse."))


kit.run(main)
