"""Once the tool call limit is spent each further call is refused, but the loop goes on asking the model without end.

https://github.com/agno-agi/agno/pull/8324
"""

import kit

TOOLS = [kit.GET_ORDER]
CALL_LIMIT = 6


def main():
    messages = [kit.user("What did order 7 cost?")]
    used = 0
    while True:
        message = kit.chat(messages, tools=[tool.offer() for tool in TOOLS])
        if not message.get("tool_calls"):
            return message["content"]
        messages.append(message)
        for call in message["tool_calls"]:
            used += 1
            if used <= CALL_LIMIT:
                result = kit.execute(call, TOOLS)
            elif kit.BUGGY:
                result = "Error: the limit on tool calls is spent, so this call did not run."
            else:
                raise kit.Fault(f"stopped with no answer at the limit of {CALL_LIMIT} tool calls")
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


kit.run(main)
