"""A call to an unknown tool is recorded but never answered, so later requests carry a call with no result.

https://github.com/atuinsh/atuin/pull/3893
"""

import kit

TOOLS = [kit.GET_ORDER]


def is_recognised(call):
    try:
        kit.validated(call, TOOLS)
    except kit.Fault:
        return False
    return True


def turn(messages):
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=[tool.offer() for tool in TOOLS])
        messages.append(message)
        calls = message.get("tool_calls") or []
        if kit.BUGGY:
            calls = [call for call in calls if is_recognised(call)]
        if not calls:
            return message.get("content") or ""
        for call in calls:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)})
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


def main():
    messages = []
    answers = []
    for prompt in ("What is the state of order 7?", "And what did it cost?"):
        messages.append(kit.user(prompt))
        answers.append(turn(messages))
    return "\n".join(answers)


kit.run(main)
