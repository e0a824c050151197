"""A call to an unknown tool is stored in a shape that the loader rejects, so later turns start with no history.

https://github.com/friday-platform/friday-studio/pull/309
"""

import json

import kit

TOOLS = [kit.GET_ORDER]
QUESTIONS = ("I am Ada. What is the state of order 7?", "Remind me which order I asked about.")


def stored(message):
    record = {"message": message, "calls": []}
    for call in message.get("tool_calls") or []:
        known = any(tool.name == call["function"]["name"] for tool in TOOLS)
        record["calls"].append({"input" if known else "raw_input": call["function"].get("arguments")})
    return json.dumps(record)


def load(store):
    records = [json.loads(line) for line in store]
    calls = [call for record in records for call in record["calls"]]
    if not kit.BUGGY:
        for call in calls:
            call.setdefault("input", call.get("raw_input"))
    if any("input" not in call for call in calls):
        return []
    return [record["message"] for record in records]


def turn(store, question):
    messages = load(store)

    def add(message):
        messages.append(message)
        store.append(stored(message))

    add(kit.user(question))
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=[tool.offer() for tool in TOOLS])
        add(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            add({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)})
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


def main():
    store = []
    return "\n".join(turn(store, question) for question in QUESTIONS)


kit.run(main)
