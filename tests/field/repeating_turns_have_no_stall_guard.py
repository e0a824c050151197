"""Nothing notices that turn after turn makes the same tool calls, so the agent runs them without end.

https://github.com/ai4s-research/open-science/issues/121
"""

import json

import kit

TOOLS = [kit.SEARCH]
REPEATS = 3


def main():
    messages = [kit.user("Find what the catalogue has on microscopes.")]
    seen = {}
    while len(seen) < kit.TURNS:
        message = kit.chat(messages, tools=[tool.offer() for tool in TOOLS])
        calls = message.get("tool_calls")
        if not calls:
            return message["content"]
        signature = json.dumps([call["function"] for call in calls], sort_keys=True)
        seen[signature] = seen.get(signature, 0) + 1
        if seen[signature] > REPEATS and not kit.BUGGY:
            raise kit.Fault("the run has stalled: the model keeps making the same tool calls")
        messages.append(message)
        for call in calls:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)})
    raise kit.Fault(f"no answer after {kit.TURNS} different steps")


kit.run(main)
