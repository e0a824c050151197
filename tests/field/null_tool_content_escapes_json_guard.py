"""The Gemini adapter parses tool content under a guard for ValueError only, so content of None crashes it with a
TypeError.

https://github.com/Fmarzochi/EGC/issues/435
"""

import json
import os

import kit
import kit_gemini


def get_order(arguments):
    """The order as text, or None if the shop has nothing to say."""

    def attempt():
        text = kit.read_text(kit.send(f"{os.environ['SHOP_URL']}/orders/{arguments['order']}"))
        if text.strip() in ("", "null"):
            return None
        order = json.loads(text)
        if order.get("error") or order.get("state") is None or order.get("price") is None:
            raise kit.Fault(f"the shop sent an unexpected reply: {text[:500]}")
        return text if len(text) <= 8000 else text[:8000] + " [truncated]"

    return kit.retry(attempt)


TOOL = kit.Tool("get_order", "Look up an order.", kit.schema(order="integer"), get_order)


def run_tool(called):
    call = {"function": {"name": called.get("name"), "arguments": json.dumps(called.get("args") or {})}}
    try:
        tool, arguments = kit.validated(call, [TOOL])
        return tool.action(arguments)
    except kit.Fault as fault:
        return json.dumps({"error": str(fault)})


def function_response(name, content):
    if content is None and not kit.BUGGY:
        content = json.dumps({"error": "the tool returned nothing"})
    try:
        response = json.loads(content)
    except ValueError:
        response = {"result": content}
    return {"functionResponse": {"name": name, "response": response}}


def turn(contents):
    """One complete candidate, and the calls in it."""
    url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-test:generateContent"
    body = {"contents": contents, "tools": [{"functionDeclarations": [TOOL.offer()["function"]]}]}
    candidate = kit_gemini.candidate_of(kit.read_json(kit.send(url, body, {"x-goog-api-key": "test"})))
    kit_gemini.reject_unfinished(candidate.get("finishReason"))
    calls = [part["functionCall"] for part in candidate["content"]["parts"] if "functionCall" in part]
    if not calls:
        kit_gemini.checked(kit_gemini.text_in(candidate), "STOP")
    return candidate, calls


def main():
    contents = [{"role": "user", "parts": [{"text": "What is the state of order 7?"}]}]
    for _ in range(kit.TURNS):
        candidate, calls = kit.retry(lambda: turn(contents))
        if not calls:
            return kit_gemini.text_in(candidate)
        responses = [function_response(call.get("name"), run_tool(call)) for call in calls]
        contents.append(candidate["content"])
        contents.append({"role": "user", "parts": responses})
    raise kit.Fault(f"no answer after {kit.TURNS} turns")


kit.run(main)
