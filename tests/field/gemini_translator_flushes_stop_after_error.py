"""The Gemini-to-OpenAI translator drops a chunk with no candidate unless it is a block notice, so a mid-stream error
ends as a truncated answer with finish reason stop.

https://github.com/diegosouzapw/OmniRoute/issues/4177
"""

import json

import kit
import kit_gemini

FINISHES = {"STOP": "stop", "MAX_TOKENS": "length", "SAFETY": "content_filter", "RECITATION": "content_filter"}


def translate(chunk):
    """The text and the OpenAI finish reason in one Gemini chunk."""
    if not kit.BUGGY:
        kit.reject_error(chunk)
    if not chunk.get("candidates"):
        blocked = (chunk.get("promptFeedback") or {}).get("blockReason")
        return "", "content_filter" if blocked else None
    candidate = chunk["candidates"][0]
    reason = candidate.get("finishReason")
    return kit_gemini.text_in(candidate), FINISHES.get(reason, reason)


def relay(prompt):
    content = ""
    finish = None
    for data in kit.events(kit_gemini.send("streamGenerateContent?alt=sse", prompt)):
        text, reason = translate(json.loads(data))
        content += text
        finish = reason or finish
    if kit.BUGGY:
        finish = finish or "stop"
    return kit.text_of(kit.openai_checked({"role": "assistant", "content": content}, finish))


def main():
    return kit.retry(lambda: relay("Explain how a parcel is routed."))


kit.run(main)
