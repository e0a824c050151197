"""A replay of a call's whole arguments is appended in the message snapshot, so the history holds doubled, invalid JSON.

https://github.com/microsoft/agent-framework/pull/4200
"""

import copy
import json

import kit


def without_replays(stream):
    """The events, less any argument delta that only repeats all that came before it."""
    so_far = {}
    for data in stream:
        if data == "[DONE]":
            return
        chunk = json.loads(data)
        for choice in chunk.get("choices") or []:
            for part in (choice.get("delta") or {}).get("tool_calls") or []:
                function = part.get("function") or {}
                known = so_far.get(part["index"], "")
                if function.get("arguments") == known:
                    function["arguments"] = ""
                so_far[part["index"]] = known + (function.get("arguments") or "")
        yield json.dumps(chunk)


def turn(snapshot, tools):
    """The turn to act on, and its entry for the snapshot."""
    reply = kit.openai_send(snapshot, stream=True, tools=[tool.offer() for tool in tools])
    received = list(kit.events(reply))
    message = kit.openai_checked(*kit.openai_assemble(without_replays(received)))
    entry = copy.deepcopy(message)
    if kit.BUGGY:
        appended, _ = kit.openai_assemble(received)
        for call, raw in zip(entry.get("tool_calls", []), appended.get("tool_calls", []), strict=False):
            call["function"]["arguments"] = raw["function"]["arguments"]
    return message, entry


def main():
    tools = [kit.GET_ORDER]
    snapshot = [kit.user("What is the state of order 7?")]
    for _ in range(kit.TURNS):
        message, entry = kit.retry(lambda: turn(snapshot, tools))
        if not message.get("tool_calls"):
            return message["content"]
        snapshot.append(entry)
        for call in message["tool_calls"]:
            snapshot.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, tools)})
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


kit.run(main)
