"""A tool call with malformed JSON is set aside, so the loop sees no calls and ends with no answer and no error."""

import json

from kit import BUGGY, CHARGE, GET_ORDER, SEARCH, TURNS, Fault, chat, execute, run, user

TOOLS = [GET_ORDER, SEARCH, CHARGE]


def parses(call):
    try:
        json.loads(call["function"].get("arguments") or "{}")
    except (TypeError, ValueError):
        return False
    return True


def main():
    messages = [user("Look up order 7, find a matching kettle and charge the customer for it.")]
    for _ in range(TURNS):
        message = chat(messages, tools=[tool.offer() for tool in TOOLS])
        calls = message.get("tool_calls") or []
        if BUGGY:
            calls = [call for call in calls if parses(call)]
        if not calls:
            return message.get("content") or ""
        messages.append({**message, "tool_calls": calls})
        for call in calls:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": execute(call, TOOLS)})
    raise Fault(f"no answer after {TURNS} turns", transient=False)


run(main)
