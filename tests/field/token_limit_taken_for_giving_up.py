"""A max_tokens stop is not noticed, so a truncated turn ends the run and an empty one is blamed on the model.

https://github.com/lijunzh/koda/pull/352
"""

import json
import uuid

from kit import (
    BUGGY,
    GET_ORDER,
    TURNS,
    Fault,
    anthropic_checked,
    anthropic_send,
    events,
    execute,
    reject_error,
    retry,
    run,
    user,
)

TOOLS = [GET_ORDER]
OFFERS = [{"name": each.name, "description": each.description, "input_schema": each.schema} for each in TOOLS]
GAVE_UP = "the model produced an empty response: the task may exceed its capability"


def assemble(reply):
    blocks, stop = {}, None
    for data in events(reply):
        event = json.loads(data)
        reject_error(event)
        if event["type"] == "content_block_start":
            blocks[event["index"]] = {"text": "", "partial_json": "", **event["content_block"]}
        elif event["type"] == "content_block_delta":
            for key in ("text", "partial_json"):
                blocks[event["index"]][key] += event["delta"].get(key, "")
        elif event["type"] == "message_delta":
            stop = event["delta"].get("stop_reason") or stop
        elif event["type"] == "message_stop":
            return list(blocks.values()), stop
    raise Fault("the stream ended early")


def turn(messages):
    blocks, stop = assemble(anthropic_send(messages, stream=True, tools=OFFERS))
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    uses = [block for block in blocks if block["type"] == "tool_use"]
    if stop == "max_tokens":
        if not BUGGY:
            raise Fault("the model hit the max_tokens limit and its response was truncated")
        if not uses and not text.strip():
            raise Fault(GAVE_UP, transient=False)
        stop = "end_turn"
    if not uses or stop not in ("tool_use", "end_turn"):
        return anthropic_checked(text, stop), []
    calls = []
    for use in uses:
        given = json.loads(use["partial_json"]) if use["partial_json"] else use.get("input", {})
        if not isinstance(given, dict) or not use["name"]:
            raise Fault("a tool call is malformed")
        fresh = use.get("id") and all(use["id"] != call["id"] for call in calls)
        key = use["id"] if fresh else f"toolu_{uuid.uuid4().hex}"
        calls.append({"type": "tool_use", "id": key, "name": use["name"], "input": given})
    return text, calls


def result_of(call):
    output = execute({"function": {"name": call["name"], "arguments": json.dumps(call["input"])}}, TOOLS)
    failed = output.startswith("Error:")
    return {"type": "tool_result", "tool_use_id": call["id"], "content": output, "is_error": failed}


def main():
    messages = [user("What is the state of order 7?")]
    for _ in range(TURNS):
        text, calls = retry(lambda: turn(messages))
        if not calls:
            return text
        said = [{"type": "text", "text": text}] if text.strip() else []
        messages.append({"role": "assistant", "content": said + calls})
        messages.append(user([result_of(call) for call in calls]))
    raise Fault(f"no answer after {TURNS} turns")


run(main)
