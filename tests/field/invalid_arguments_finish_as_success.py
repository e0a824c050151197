"""A tool call with invalid arguments is turned into a finish action, so the task stops and is marked successful."""

from kit import BUGGY, CHARGE, GET_ORDER, SEARCH, TURNS, Fault, chat, execute, run, user, validated

TOOLS = [GET_ORDER, SEARCH, CHARGE]
MOST_INVALID_IN_A_ROW = 3


def finish(message):
    return f"{message}\nTask status: SUCCEEDED"


def main():
    messages = [user("Look up order 7, find a matching kettle and charge the customer for it.")]
    invalid = 0
    for _ in range(TURNS):
        message = chat(messages, tools=[tool.offer() for tool in TOOLS])
        if not message.get("tool_calls"):
            return finish(message["content"])
        messages.append(message)
        for call in message["tool_calls"]:
            try:
                validated(call, TOOLS)
                invalid = 0
            except Fault as fault:
                if BUGGY and any(tool.name == call["function"]["name"] for tool in TOOLS):
                    return finish(f"Invalid tool call: {fault}")
                invalid += 1
                if invalid >= MOST_INVALID_IN_A_ROW:
                    raise Fault(f"too many invalid tool calls: {fault}", transient=False) from fault
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": execute(call, TOOLS)})
    raise Fault(f"no answer after {TURNS} turns", transient=False)


run(main)
