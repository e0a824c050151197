"""A turn cut off between a tool call and its result leaves the call unanswered in the history of every later turn.

https://github.com/kagent-dev/kagent/issues/2277
"""

import json
import sys
import time

import kit

CALLER_PATIENCE = 4.0
TOOLS = [kit.GET_ORDER]


def model_turn(history):
    offers = [{"name": tool.name, "description": tool.description, "input_schema": tool.schema} for tool in TOOLS]
    payload = kit.read_json(kit.anthropic_send(history, tools=offers))
    kit.reject_error(payload)
    blocks = payload["content"]
    calls = [
        {"id": block["id"], "function": {"name": block["name"], "arguments": json.dumps(block["input"])}}
        for block in blocks
        if block["type"] == "tool_use"
    ]
    if calls and payload["stop_reason"] in ("tool_use", "end_turn"):
        return blocks, calls, None
    text = "".join(block["text"] for block in blocks if block["type"] == "text")
    return blocks, [], kit.anthropic_checked(text, payload["stop_reason"])


def results(calls, outputs):
    pairs = zip(calls, outputs, strict=True)
    return kit.user([{"type": "tool_result", "tool_use_id": call["id"], "content": text} for call, text in pairs])


def turn(history, prompt):
    """The answer, or None if the caller stopped waiting while a tool ran."""
    history.append(kit.user(prompt))
    for _ in range(kit.TURNS):
        blocks, calls, answer = kit.retry(lambda: model_turn(history))
        history.append({"role": "assistant", "content": blocks})
        if not calls:
            return answer
        deadline = time.monotonic() + CALLER_PATIENCE
        outputs = [kit.execute(call, TOOLS) for call in calls]
        interrupted = time.monotonic() > deadline
        if not (kit.BUGGY and interrupted):
            history.append(results(calls, outputs))
        if interrupted:
            return None
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


def main():
    history = []
    for prompt in ("What is the state of order 7?", "That timed out. Please carry on."):
        if answer := turn(history, prompt):
            return answer
        print("warning: the turn timed out", file=sys.stderr)
    raise kit.Fault("both turns timed out")


kit.run(main)
