"""When a function fails, its call is kept in the conversation with no result, so the requests that follow are invalid.

https://github.com/langbot-app/LangBot/issues/749
"""

import kit

QUESTIONS = ("What is the state of order 7?", "And what are your opening hours?")


def execute(call, tools):
    result = kit.execute(call, tools)
    if kit.BUGGY and result.startswith("Error: "):
        raise kit.Fault(f"the function failed: {result.removeprefix('Error: ')}")
    return result


def turn(messages, tools):
    for _ in range(kit.TURNS):
        message = kit.chat(messages, tools=[tool.offer() for tool in tools])
        messages.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": execute(call, tools)})
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


def main():
    tools = [kit.GET_ORDER]
    messages = []
    answers = []
    failures = []
    for question in QUESTIONS:
        messages.append(kit.user(question))
        try:
            answers.append(turn(messages, tools))
        except kit.Fault as fault:
            failures.append(str(fault))
    if answers:
        print("\n".join(answers))
    if failures:
        raise kit.Fault(f"not every question was answered: {'; '.join(failures)}")


kit.run(main)
