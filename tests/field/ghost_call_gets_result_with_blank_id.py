"""A streamed tool call with no id or name is kept and given a result, and the pair spoils every later request.

https://github.com/earendil-works/pi/issues/5921
"""

import sys

import kit

TOOLS = [kit.GET_ORDER]
OFFERS = [tool.offer() for tool in TOOLS]


def complete(history):
    reply = kit.openai_send(history, tools=OFFERS, stream=True)
    message, finish = kit.openai_assemble(kit.events(reply))
    calls = message.get("tool_calls") or []
    ghost = any(not call["id"] or not call["function"]["name"] for call in calls)
    if kit.BUGGY and ghost and finish == "tool_calls":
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
    for prompt in ("Look up order 7.", "What did it cost?"):
        history.append(kit.user(prompt))
        try:
            print(turn(history))
        except kit.Fault as fault:
            print(f"the turn failed: {fault}", file=sys.stderr)
            failure = fault
    if failure:
        raise failure


kit.run(main)
