"""After a tool call fails validation no corrected call is required, so the model's next text passes as the answer."""

from kit import BUGGY, CHARGE, GET_ORDER, SEARCH, TURNS, Fault, chat, execute, run, user, validated

TOOLS = [GET_ORDER, SEARCH, CHARGE]
REPAIRS = 3


def is_rejected(call):
    try:
        validated(call, TOOLS)
    except Fault:
        return any(tool.name == call["function"]["name"] for tool in TOOLS)
    return False


def main():
    messages = [user("Look up order 7, find a matching kettle and charge the customer for it.")]
    owed = None
    repairs = 0
    for _ in range(TURNS + REPAIRS):
        options = {"tools": [tool.offer() for tool in TOOLS]}
        if owed:
            repairs += 1
            if repairs > REPAIRS:
                raise Fault(f"the model never made a valid call to {owed}", transient=False)
            options["tool_choice"] = {"type": "function", "function": {"name": owed}}
        message = chat(messages, **options)
        calls = message.get("tool_calls") or []
        if not calls and not owed:
            return message["content"]
        messages.append(message)
        if not calls:
            messages.append(user(f"That was text, not a tool call. Call {owed} with valid arguments."))
            continue
        for call in calls:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": execute(call, TOOLS)})
        if not BUGGY:
            owed = next((call["function"]["name"] for call in calls if is_rejected(call)), None)
    raise Fault("no answer within the turn limit", transient=False)


run(main)
