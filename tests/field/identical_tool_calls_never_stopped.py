"""The loop runs the same tool call with the same result hundreds of times without noticing or stopping.

https://github.com/openclaw/openclaw/issues/68923
"""

import collections

import kit

SESSION_LIMIT = 300
REPEATS = 3
TOOLS = [kit.GET_ORDER]


def main():
    messages = [kit.user("What is the state of order 3?")]
    offers = [tool.offer() for tool in TOOLS]
    seen = collections.Counter()
    for _ in range(SESSION_LIMIT if kit.BUGGY else kit.TURNS):
        message = kit.chat(messages, tools=offers)
        if not message.get("tool_calls"):
            return message["content"]
        messages.append(message)
        outcomes = set()
        for call in message["tool_calls"]:
            result = kit.execute(call, TOOLS)
            outcomes.add(repr((call["function"], result)))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        seen.update(outcomes)
        if not kit.BUGGY and max(seen.values()) > REPEATS:
            raise kit.Fault("the model keeps repeating one tool call", transient=False)
    raise kit.Fault("the session reached its limit", transient=False)


kit.run(main)
