"""When one call of a batch fails, the independent calls that remain are cancelled instead of being run.

https://github.com/anthropics/claude-code/issues/64920
"""

import json

import kit

TOOLS = [kit.GET_ORDER, kit.SEARCH]
OPENING = [("get_order", {"order": 7}), ("get_order", {"order": 8}), ("search", {"query": "lamp"})]


def opening_turn():
    """The batch of independent calls with which this task always starts."""
    calls = []
    for number, (name, arguments) in enumerate(OPENING):
        function = {"name": name, "arguments": json.dumps(arguments)}
        calls.append({"id": f"call_opening_{number}", "type": "function", "function": function})
    return {"role": "assistant", "content": None, "tool_calls": calls}


def run_batch(calls):
    aborted = False
    for call in calls:
        content = "Cancelled: parallel tool call errored" if aborted else kit.execute(call, TOOLS)
        if kit.BUGGY and content.startswith("Error:"):
            aborted = True
        yield {"role": "tool", "tool_call_id": call["id"], "content": content}


def main():
    messages = [kit.user("Look up orders 7 and 8, and search for a lamp.")]
    message = opening_turn()
    for _ in range(kit.TURNS):
        messages.append(message)
        messages.extend(run_batch(message["tool_calls"]))
        message = kit.chat(messages, tools=[tool.offer() for tool in TOOLS])
        if not message.get("tool_calls"):
            return message["content"]
    raise kit.Fault(f"no answer after {kit.TURNS} turns")


kit.run(main)
