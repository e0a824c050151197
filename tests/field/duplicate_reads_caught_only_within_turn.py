"""Repeated read-only calls are caught only within a turn, so later turns rerun them and swell the prompt.

https://github.com/Ultimate-Multisite/superdav-ai-agent/issues/2436
"""

import kit

TOOLS = [kit.GET_ORDER, kit.SEARCH]
IDLE_TURNS = 3


def main():
    messages = [kit.user("Look up order 3 and search for things like it.")]
    offers = [tool.offer() for tool in TOOLS]
    answered = {}
    idle = 0
    for _ in range(12):
        message = kit.chat(messages, tools=offers)
        if not message.get("tool_calls"):
            return message["content"]
        messages.append(message)
        if kit.BUGGY:
            answered.clear()
        idle += 1
        for call in message["tool_calls"]:
            key = repr((call["function"]["name"], call["function"].get("arguments")))
            if key in answered:
                result = f"Unchanged: see the result of {answered[key]}."
            else:
                idle = 0
                result = kit.execute(call, TOOLS)
                if not result.startswith("Error:"):
                    answered[key] = call["id"]
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        if idle == IDLE_TURNS:
            break
    raise kit.Fault("the model makes no progress", transient=False)


kit.run(main)
