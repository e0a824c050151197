"""A turn cut at the output limit has its tool call stripped and ends like a clean one, with no notice to the user.

https://github.com/griffinwork40/agent-afk/pull/960
"""

import json

import kit

TOOLS = [kit.GET_ORDER]


def turn(messages):
    """The text, the tool calls and the stop reason of one turn, which may have hit the output limit."""
    offers = [{"name": tool.name, "description": tool.description, "input_schema": tool.schema} for tool in TOOLS]
    payload = kit.read_json(kit.anthropic_send(messages, tools=offers))
    kit.reject_error(payload)
    stop = payload["stop_reason"]
    text = "".join(block["text"] for block in payload["content"] if block["type"] == "text")
    uses = [block for block in payload["content"] if block["type"] == "tool_use"]
    if any(not use["id"] or not use["name"] or "input" not in use for use in uses):
        raise kit.Fault("a tool call is incomplete")
    if stop != "max_tokens" and not (uses and stop in ("tool_use", "end_turn")):
        kit.anthropic_checked(text, stop)
    return text, uses, stop


def tool_result(block):
    call = {"function": {"name": block["name"], "arguments": json.dumps(block["input"])}}
    text = kit.execute(call, TOOLS)
    return {"type": "tool_result", "tool_use_id": block["id"], "content": text, "is_error": text.startswith("Error:")}


def truncated(text, uses):
    if kit.BUGGY:
        return text
    dropped = ", ".join(use["name"] for use in uses) or "none"
    raise kit.Fault(f"the turn was cut off at the output limit (tool calls not run: {dropped})", transient=False)


def main():
    messages = [kit.user("What is the state of order 7?")]
    for _ in range(kit.TURNS):
        text, uses, stop = kit.retry(lambda: turn(messages))
        if stop == "max_tokens":
            return truncated(text, uses)
        if not uses:
            return text
        said = [{"type": "text", "text": text}] if text.strip() else []
        messages.append({"role": "assistant", "content": said + uses})
        messages.append(kit.user([tool_result(use) for use in uses]))
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


kit.run(main)
