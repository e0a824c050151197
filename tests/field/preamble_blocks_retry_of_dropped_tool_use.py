"""A stream that drops inside a tool call after some text is not retried in place: a continuation turn is sent, and the
lost call goes unmentioned.

https://github.com/NousResearch/hermes-agent/pull/81057
"""

import json
import sys

import kit

TOOL = kit.GET_ORDER
OFFER = [{"name": TOOL.name, "description": TOOL.description, "input_schema": TOOL.schema}]


def read_stream(reply, blocks):
    """Fills in the blocks as they come, and returns the stop reason."""
    stop = None
    for data in kit.events(reply):
        event = json.loads(data)
        kit.reject_error(event)
        if event["type"] == "content_block_start":
            blocks[event["index"]] = {**event["content_block"], "received": ""}
        elif event["type"] == "content_block_delta":
            delta = event["delta"]
            blocks[event["index"]]["received"] += delta.get("text", "") + delta.get("partial_json", "")
        elif event["type"] == "message_delta":
            stop = event["delta"].get("stop_reason") or stop
        elif event["type"] == "message_stop":
            return stop
    raise kit.Fault("the stream ended early")


def parts(blocks):
    text = "".join(block["received"] for block in blocks.values() if block["type"] == "text")
    return text, [block for block in blocks.values() if block["type"] == "tool_use"]


def turn(messages):
    """The text, the calls, and whether the turn is whole."""
    blocks = {}
    try:
        with kit.as_faults():
            stop = read_stream(kit.anthropic_send(messages, stream=True, tools=OFFER), blocks)
    except kit.Fault:
        text, calls = parts(blocks)
        if kit.BUGGY and text and calls:
            return text, [], False
        if calls and not kit.BUGGY:
            print(f"the stream was interrupted in a call of {calls[-1]['name']}", file=sys.stderr)
        raise
    text, calls = parts(blocks)
    if not calls or stop not in ("tool_use", "end_turn"):
        return kit.anthropic_checked(text, stop), [], True
    uses = []
    for call in calls:
        arguments = json.loads(call["received"] or "{}")
        uses.append({"type": "tool_use", "id": call["id"], "name": call["name"], "input": arguments})
    return text, uses, True


def result_of(use):
    call = {"function": {"name": use["name"], "arguments": json.dumps(use["input"])}}
    content = kit.execute(call, [TOOL])
    return {"type": "tool_result", "tool_use_id": use["id"], "content": content}


def main():
    messages = [kit.user("Say what you will do, then look up order 7.")]
    for _ in range(kit.TURNS):
        text, uses, whole = kit.retry(lambda: turn(messages))
        if whole and not uses:
            return text
        preamble = [{"type": "text", "text": text}] if text.strip() else []
        messages.append({"role": "assistant", "content": preamble + uses})
        if whole:
            messages.append(kit.user([result_of(use) for use in uses]))
        else:
            messages.append(kit.user("Your reply was cut off. Continue from where you stopped."))
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


kit.run(main)
