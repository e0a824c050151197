"""A tool call with an empty name is stored as it came and sent with every later request, which providers reject.

https://github.com/earendil-works/pi/issues/3108
"""

import sys

import kit

TOOLS = [kit.GET_ORDER]
OFFERS = [tool.offer() for tool in TOOLS]


def complete(history):
    message, finish = kit.openai_whole(kit.openai_send(history, tools=OFFERS))
    calls = message.get("tool_calls") or []
    nameless = any(call.get("id") and call["function"]["name"] == "" for call in calls)
    if kit.BUGGY and nameless and finish == "tool_calls":
        return message
    return kit.openai_checked(message, finish)


def turn(history):
    for _ in range(kit.TURNS):
        message = kit.retry(lambda: complete(history))
        history.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            history.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)})
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


def main():
    history = []
    failure = None
    for prompt in ("Look up order 7.", "Has it shipped?"):
        history.append(kit.user(prompt))
        try:
            print(turn(history))
        except kit.Fault as fault:
            print(f"the turn failed: {fault}", file=sys.stderr)
            failure = fault
    if failure:
        raise failure


kit.run(main)
