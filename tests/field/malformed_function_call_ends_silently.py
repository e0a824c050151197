"""A Gemini turn that ends in MALFORMED_FUNCTION_CALL is taken for the final answer, so the agent stops silently."""

import json
import os

from kit import BUGGY, CHARGE, GET_ORDER, SEARCH, TURNS, Fault, execute, read_json, reject_error, retry, run, send

TOOLS = [GET_ORDER, SEARCH, CHARGE]


def generate(contents):
    url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-test:generateContent"
    body = {"contents": contents, "tools": [{"functionDeclarations": [tool.offer()["function"] for tool in TOOLS]}]}
    payload = read_json(send(url, body, {"x-goog-api-key": "test"}))
    reject_error(payload)
    if blocked := (payload.get("promptFeedback") or {}).get("blockReason"):
        raise Fault(f"the prompt was blocked: {blocked}", transient=False)
    candidate = payload["candidates"][0]
    parts = (candidate.get("content") or {}).get("parts") or []
    finish = candidate.get("finishReason")
    if finish == "MALFORMED_FUNCTION_CALL":
        if BUGGY:
            return parts
        raise Fault("the model made a malformed function call")
    if finish != "STOP":
        raise Fault(f"the answer did not finish: {finish}", transient=finish in (None, "OTHER"))
    if not any(part["functionCall"]["name"] if "functionCall" in part else text_in([part]).strip() for part in parts):
        raise Fault("the answer is empty")
    return parts


def text_in(parts):
    return "".join(part.get("text", "") for part in parts if not part.get("thought"))


def respond(call):
    name = call.get("name", "")
    result = execute({"function": {"name": name, "arguments": json.dumps(call.get("args", {}))}}, TOOLS)
    response = {"name": name, "response": {"error" if result.startswith("Error:") else "output": result}}
    if call.get("id"):
        response["id"] = call["id"]
    return {"functionResponse": response}


def main():
    prompt = "Look up order 7, find a matching kettle and charge the customer for it."
    contents = [{"role": "user", "parts": [{"text": prompt}]}]
    for _ in range(TURNS):
        parts = retry(lambda: generate(contents))
        calls = [part["functionCall"] for part in parts if "functionCall" in part]
        if not calls:
            return text_in(parts)
        contents.append({"role": "model", "parts": parts})
        contents.append({"role": "user", "parts": [respond(call) for call in calls]})
    raise Fault(f"no answer after {TURNS} turns", transient=False)


run(main)
