"""A headless run ends as finished at the first reply without a tool call, although steps are still to be done.

https://github.com/OpenHands/software-agent-sdk/issues/1896
"""

import kit

TOOLS = [kit.GET_ORDER, kit.CHARGE]
NUDGES = 2


def main():
    messages = [kit.user("Look up order 3, then charge for it. Nobody is watching, so do not stop to ask.")]
    offers = [tool.offer() for tool in TOOLS]
    pending = {tool.name for tool in TOOLS}
    failed = False
    nudges = 0
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=offers)
        messages.append(message)
        for call in message.get("tool_calls") or []:
            result = kit.execute(call, TOOLS)
            failed = failed or result.startswith("Error:")
            pending.discard(call["function"]["name"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        if message.get("tool_calls"):
            continue
        if kit.BUGGY or failed or not pending:
            return message["content"]
        if nudges == NUDGES:
            break
        nudges += 1
        messages.append(kit.user(f"You have yet to use: {', '.join(sorted(pending))}. Please go on."))
    raise kit.Fault("the model did not finish the task", transient=False)


kit.run(main)
