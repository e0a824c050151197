"""Nothing notices a model that repeats the same tool call, so the agent runs it again without end.

https://github.com/can1357/oh-my-pi/issues/242
"""

import itertools

import kit

TOOLS = [kit.SEARCH]


def main():
    messages = [kit.user("Find a kettle in the catalogue.")]
    previous = None
    repeats = 0
    for _ in itertools.count() if kit.BUGGY else range(kit.TURNS):
        message = kit.chat(messages, tools=[tool.offer() for tool in TOOLS])
        calls = message.get("tool_calls")
        if not calls:
            return message["content"]
        messages.append(message)
        for call in calls:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)})
        if kit.BUGGY:
            continue
        current = [call["function"] for call in calls]
        repeats = repeats + 1 if current == previous else 1
        previous = current
        if repeats == 3:
            messages.append(kit.user("That call will give nothing new. Answer from the results that you have."))
        elif repeats > 3:
            raise kit.Fault("the model keeps repeating one tool call", transient=False)
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


kit.run(main)
