"""A call to an unknown tool ends the turn and stays in the history with no result, which breaks later turns.

https://github.com/CopilotKit/CopilotKit/issues/2504
"""

import kit


def take_turn(messages, tools):
    names = {tool.name for tool in tools}
    offers = [tool.offer() for tool in tools]
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=offers)
        messages.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            if kit.BUGGY and call["function"]["name"] not in names:
                return ""
            result = kit.execute(call, tools)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


def main():
    tools = kit.Mcp().tools()
    messages = []
    answers = []
    for prompt in ("Look up order 3 and charge for it.", "Go on, and tell me where things stand."):
        messages.append(kit.user(prompt))
        answers.append(take_turn(messages, tools))
    return "\n".join(answers)


kit.run(main)
