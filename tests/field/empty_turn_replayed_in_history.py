"""An empty assistant turn stays in the history and is sent back, so the provider rejects the next request.

https://github.com/strands-agents/harness-sdk/pull/677
"""

import kit

TOOLS = [kit.GET_ORDER]
PROMPTS = ["Look up order 7.", "Now describe its state for the customer."]


def complete(history):
    reply = kit.openai_send(history, tools=[tool.offer() for tool in TOOLS])
    message, finish = kit.openai_whole(reply)
    silent = finish == "stop" and not message.get("content") and not message.get("tool_calls")
    if kit.BUGGY and silent:
        return {"role": "assistant", "content": ""}
    return kit.openai_checked(message, finish)


def turn(history):
    for _ in range(kit.TURNS):
        message = kit.retry(lambda: complete(history))
        history.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            result = kit.execute(call, TOOLS)
            history.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise kit.Fault(f"no answer after {kit.TURNS} turns")


def main():
    history = []
    answers = []
    for prompt in PROMPTS:
        history.append(kit.user(prompt))
        answers.append(turn(history))
    return "\n".join(answers)


kit.run(main)
