"""A failed Gemini call is only logged and yields no reply object, so later stages never learn that it failed.

https://github.com/zhayujie/CowAgent/pull/1816
"""

import os
import sys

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


def bot_reply(question):
    try:
        return {"kind": "text", "content": kit.retry(lambda: checked(generate(question)))}
    except kit.Fault as fault:
        print(f"[gemini] {fault}", file=sys.stderr)
        if kit.BUGGY:
            return None
        return {"kind": "error", "content": str(fault)}


def main():
    reply = bot_reply("When does the shop open on Sundays?")
    if reply is None:
        return None
    if reply["kind"] == "error":
        raise kit.Fault(f"the bot could not answer: {reply['content']}")
    return reply["content"]


kit.run(main)
