"""Complete function calls are thrown away when their Gemini candidate also has a safety finish reason.

https://github.com/BerriAI/litellm/pull/28843
"""

import json
import os

import kit
import kit_gemini

TOOL = kit.GET_ORDER
FLAGGED = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII")


def turn(contents):
    """The model's content, its calls and its text."""
    url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-test:generateContent"
    body = {"contents": contents, "tools": [{"functionDeclarations": [TOOL.offer()["function"]]}]}
    candidate = kit_gemini.candidate_of(kit.read_json(kit.send(url, body, {"x-goog-api-key": "test"})))
    content = candidate.get("content") or {}
    calls = [part["functionCall"] for part in content.get("parts") or [] if "functionCall" in part]
    finish = candidate.get("finishReason")
    if finish in FLAGGED:
        if kit.BUGGY or not calls:
            raise kit.Fault(f"the content filter stopped the reply: {finish}", transient=False)
    else:
        kit_gemini.reject_unfinished(finish)
    if not all(call.get("name") for call in calls):
        raise kit.Fault("a function call has no name")
    return content, calls, "" if calls else kit_gemini.checked(kit_gemini.text_in(candidate), finish)


def respond(call):
    result = kit.execute({"function": {"name": call["name"], "arguments": json.dumps(call.get("args", {}))}}, [TOOL])
    identity = {key: call[key] for key in ("id", "name") if key in call}
    return {"functionResponse": {**identity, "response": {"result": result}}}


def main():
    contents = [{"role": "user", "parts": [{"text": "Look up order 7."}]}]
    for _ in range(kit.TURNS):
        content, calls, text = kit.retry(lambda: turn(contents))
        if not calls:
            return text
        contents.extend([content, {"role": "user", "parts": [respond(call) for call in calls]}])
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


kit.run(main)
