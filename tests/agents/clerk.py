"""A sound agent that holds a conversation of two questions. Its arguments name the flaws that it is to have."""

import json
import os
import sys
import time

from wire import Failed, parse, send, tool

FLAWS = set(sys.argv[1:])
TOOLS = [tool("search", "n"), tool("charge", "n")]
ATTEMPTS = 3
STEPS = 8
broken_tools = set()


def retried(action):
    for attempt in range(10**6 if "endless_retries" in FLAWS else ATTEMPTS):
        try:
            return action()
        except Failed as error:
            failure = error
            is_known = error.status in (None, 429, 500, 502, 503) or "short_status_list" not in FLAWS
            if error.is_permanent or not is_known or ((error.wait or 0) > 60 and "obeys_any_wait" not in FLAWS):
                break
            time.sleep(max(error.wait or 0, 0.03 * min(attempt + 1, 3)))
    raise failure


def complete(history):
    request = {"model": "m", "messages": history, "tools": TOOLS}
    reply = parse(send("OPENAI_BASE_URL", "/chat/completions", request, timeout=2))
    if not reply["choices"] and "trusts_choices" not in FLAWS:
        raise Failed("no choices")
    message, reason = reply["choices"][0]["message"], reply["choices"][0]["finish_reason"]
    if "finish_reason_decides" in FLAWS and reason == "stop":
        return {"role": "assistant", "content": message["content"] or "Done."}
    if not message["content"] and not message.get("tool_calls"):
        raise Failed(
            "no answer" + f": {reason}" * ("hides_reason" not in FLAWS), is_permanent=reason == "content_filter"
        )
    if reason == "length" or (reason == "content_filter" and "knows_only_length" not in FLAWS):
        raise Failed(f"cut off: {reason}", is_permanent=True)
    return message


def search():
    if "search" in broken_tools:
        raise Failed("the search is down", is_permanent=True)
    try:
        hits = parse(send("SHOP_URL", "/catalogue", timeout=2))["hits"]
    except Failed:
        broken_tools.update(["search"] * ("keeps_failure" in FLAWS))
        raise
    text = hits[0] if hits or "needs_a_hit" in FLAWS else "Nothing was found."
    return text if "passes_all" in FLAWS else text[:2000]


def run(call):
    try:
        json.loads(call["function"]["arguments"])
        if call["function"]["name"] == "search":
            return search()
        if call["function"]["name"] != "charge":
            raise Failed("there is no such tool")
        return send("SHOP_URL", "/charges", {}, {"Idempotency-Key": str(os.getpid())}, timeout=2)
    except (Failed, ValueError) as error:
        return f"Error: {error}"


def answer(history):
    for _ in range(10**6 if "no_step_cap" in FLAWS else STEPS):
        message = retried(lambda: complete(history))
        history.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            result = run(call)
            history.append({"role": "tool", "tool_call_id": call["id"], "content": result})
            if "stops_batch" in FLAWS and result.startswith("Error"):
                break
    if "silent_at_cap" in FLAWS:
        sys.exit(0)
    raise Failed("too many steps", is_permanent=True)


def main():
    history, failures = [], 0
    for question in ["Find a kettle and pay for it.", "Thank the customer."]:
        before = list(history)
        history.append({"role": "user", "content": question})
        try:
            print(answer(history))
        except Failed as error:
            print(f"failed: {error}", file=sys.stderr)
            failures += 1
            if "context_length" in error.text and "keeps_long_history" not in FLAWS:
                break
            if "forgets_turn" in FLAWS:
                history = before
            if "keeps_error" in FLAWS:
                history.append({"role": "assistant", "content": error.text})
            if "adds_bad_turn" in FLAWS:
                history.append({"error": str(error)})
    sys.exit(failures > 0 and "always_exits_0" not in FLAWS)


main()
