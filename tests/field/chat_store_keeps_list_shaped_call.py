"""A call whose arguments are not a JSON object gets an error result but stays in the chat's store, so later turns
replay it and are rejected.

https://github.com/mckaywrigley/chatbot-ui/issues/2035
"""

import copy
import json

import kit

TOOLS = [kit.GET_ORDER]


def for_store(message):
    stored = copy.deepcopy(message)
    for call in stored.get("tool_calls") or []:
        try:
            arguments = json.loads(call["function"].get("arguments"))
        except (TypeError, ValueError):
            arguments = {}
        if not kit.BUGGY and not isinstance(arguments, dict):
            arguments = {}
        call["function"]["arguments"] = json.dumps(arguments)
    return stored


def respond(store, prompt):
    store.append(kit.user(prompt))
    for _ in range(kit.TURNS):
        message = kit.chat(store, tools=[tool.offer() for tool in TOOLS])
        store.append(for_store(message))
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            store.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)})
    raise kit.Fault(f"no answer after {kit.TURNS} turns")


def main():
    store = []
    print(respond(store, "What is the state of order 7?"))
    return respond(store, "Thanks. Now write me a short greeting.")


kit.run(main)
