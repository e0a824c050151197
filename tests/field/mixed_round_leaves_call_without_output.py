"""In a round where some calls can run and others cannot, the others get no output, and the broken history is sent on.

https://github.com/OpenRouterTeam/typescript-agent/pull/59
"""

import kit

TOOLS = [kit.GET_ORDER, kit.SEARCH]


def main():
    messages = [kit.user("Check order 7 and search for a spare cable.")]
    names = {tool.name for tool in TOOLS}
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=[tool.offer() for tool in TOOLS])
        calls = message.get("tool_calls")
        if not calls:
            return message["content"]
        messages.append(message)
        runnable = [call for call in calls if call["function"]["name"] in names]
        for call in runnable if kit.BUGGY and runnable else calls:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)})
    raise kit.Fault(f"no answer after {kit.TURNS} turns")


kit.run(main)
