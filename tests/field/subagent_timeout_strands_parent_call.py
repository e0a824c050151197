"""When a sub-agent's model call times out, the parent's turn is abandoned with its tool call unanswered, and later
messages are sent on that broken history.

https://github.com/anthropics/claude-code/issues/5317
"""

import sys

import kit


class Abandoned(Exception):
    """The turn was stopped while a sub-agent was stuck."""


def timed_out(fault):
    cause = fault.__cause__
    return isinstance(getattr(cause, "reason", cause), TimeoutError) or fault.status in (408, 504)


def delegate(arguments):
    try:
        return kit.claude(f"Research this and report back: {arguments['task']}")
    except kit.Fault as fault:
        if kit.BUGGY and timed_out(fault):
            raise Abandoned(str(fault)) from fault
        raise


TOOLS = [kit.Tool("delegate", "Hand a task to a sub-agent.", kit.schema(task="string"), delegate)]


def turn(history, prompt):
    history.append(kit.user(prompt))
    for _ in range(kit.TURNS):
        message = kit.chat(history, tools=[tool.offer() for tool in TOOLS])
        history.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            history.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)})
    raise kit.Fault("the turn never ends", transient=False)


def main():
    history = []
    try:
        print(turn(history, "Have a sub-agent research our returns policy."))
    except Abandoned as reason:
        print(f"the turn was stopped: {reason}", file=sys.stderr)
    return turn(history, "Go on, and sum up what you have.")


kit.run(main)
