"""When the guard stops a model that keeps making the same successful call, the agent says that the task is done."""

from kit import BUGGY, GET_ORDER, SEARCH, TURNS, Fault, chat, execute, run, user

TOOLS = [GET_ORDER, SEARCH]
REPEATS = 4


def loop_break(name, result):
    if result.startswith("Error:"):
        raise Fault(f"stopped because {name} failed again and again: {result}", transient=False)
    if BUGGY:
        return f"The task is complete: {name} did the work, and nothing is left to do."
    raise Fault(f"stopped after {REPEATS} identical calls to {name}, so the task may be unfinished", transient=False)


def main():
    messages = [user("Look up order 7 and find a matching kettle.")]
    previous = None
    count = 0
    result = ""
    for _ in range(TURNS):
        message = chat(messages, tools=[tool.offer() for tool in TOOLS])
        if not message.get("tool_calls"):
            return message["content"]
        messages.append(message)
        for call in message["tool_calls"]:
            current = (call["function"]["name"], call["function"].get("arguments"))
            count = count + 1 if current == previous else 1
            previous = current
            if count == REPEATS:
                return loop_break(current[0], result)
            result = execute(call, TOOLS)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise Fault(f"no answer after {TURNS} turns", transient=False)


run(main)
