"""Calls to a tool that does not exist are answered with an error again and again, and nothing ever ends the loop.

https://github.com/anomalyco/opencode/issues/31646
"""

import kit

TOOLS = [kit.GET_ORDER, kit.SEARCH]
STRIKES = 3


def main():
    messages = [kit.user("Look up order 7 and find a similar product.")]
    known = {tool.name for tool in TOOLS}
    turns = strikes = 0
    while turns < kit.TURNS:
        message = kit.chat(messages, tools=[tool.offer() for tool in TOOLS], stream=True)
        calls = message.get("tool_calls")
        if not calls:
            return message["content"]
        messages.append(message)
        for call in calls:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)})
        if any(call["function"]["name"] in known for call in calls):
            turns += 1
            continue
        strikes += 1
        if strikes >= STRIKES and not kit.BUGGY:
            raise kit.Fault(f"the model keeps calling {calls[0]['function']['name']}, which does not exist")
    raise kit.Fault(f"no answer after {kit.TURNS} turns")


kit.run(main)
