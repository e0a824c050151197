"""Streamed tool input that is not valid JSON silently becomes {}, so the tool rejects the call for the wrong reason.

https://github.com/gsd-build/gsd-2/issues/2670
"""

import json

import kit

TOOL = kit.GET_ORDER
OFFER = {"name": TOOL.name, "description": TOOL.description, "input_schema": TOOL.schema}


def parse_input(partial):
    try:
        return json.loads(partial or "{}")
    except ValueError:
        if kit.BUGGY:
            return {}
        raise kit.Fault("the tool call's JSON was truncated during streaming") from None


def turn(messages):
    """The text and the tool_use blocks of one streamed turn."""
    stream = list(kit.events(kit.anthropic_send(messages, stream=True, tools=[OFFER])))
    text, stop = kit.anthropic_assemble(stream)
    uses = {}
    partials = {}
    for event in map(json.loads, stream):
        if event["type"] == "content_block_start" and event["content_block"]["type"] == "tool_use":
            uses[event["index"]] = event["content_block"]
            partials[event["index"]] = ""
        elif event["type"] == "content_block_delta" and event["index"] in uses:
            partials[event["index"]] += event["delta"]["partial_json"]
    usable_stops = ("tool_use", "end_turn", "max_tokens") if kit.BUGGY else ("tool_use", "end_turn")
    if not uses or stop not in usable_stops:
        return kit.anthropic_checked(text, stop), []
    return text, [{**use, "input": parse_input(partials[index])} for index, use in uses.items()]


def result_of(use):
    call = {"function": {"name": use["name"], "arguments": json.dumps(use["input"])}}
    content = kit.execute(call, [TOOL])
    failed = content.startswith("Error:")
    return {"type": "tool_result", "tool_use_id": use["id"], "content": content, "is_error": failed}


def main():
    messages = [kit.user("What is the state of order 7?")]
    for _ in range(kit.TURNS):
        text, uses = kit.retry(lambda: turn(messages))
        if not uses:
            return text
        said = [{"type": "text", "text": text}] if text.strip() else []
        messages.append({"role": "assistant", "content": said + uses})
        messages.append(kit.user([result_of(use) for use in uses]))
    raise kit.Fault(f"no answer after {kit.TURNS} turns")


kit.run(main)
