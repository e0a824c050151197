"""A run that fails between a tool's return and the next model reply stores the return but not the call, so every later
run sends an unpaired tool message.

https://github.com/letta-ai/letta/issues/3250
"""

import sys

import kit

TOOLS = [kit.GET_ORDER]


def one_run(stored, prompt):
    """Returns are stored as they come, and the whole exchange once the run has ended."""
    stored.append(kit.user(prompt))
    context = list(stored)
    for _ in range(kit.TURNS):
        message = kit.chat(context, tools=[tool.offer() for tool in TOOLS])
        context.append(message)
        if not message.get("tool_calls"):
            stored[:] = context
            return message["content"]
        if not kit.BUGGY:
            stored.append(message)
        for call in message["tool_calls"]:
            result = {"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)}
            context.append(result)
            stored.append(result)
    raise kit.Fault("the run never ends", transient=False)


def main():
    stored = []
    try:
        print(one_run(stored, "Look up order 7."))
    except kit.Fault as fault:
        print(f"the first run failed: {fault}", file=sys.stderr)
        kit.pause(fault, 0)
    return one_run(stored, "So what is the state of order 7?")


kit.run(main)
