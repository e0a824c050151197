"""A fatal tool error leaves the loop before the results are saved, so the next turn sends unanswered tool calls.

https://github.com/HKUDS/nanobot/pull/3045
"""

import sys

import kit

TOOLS = [kit.GET_ORDER]


def perform(call):
    """The tool message, and whether the failure, if any, ends the turn."""
    output = kit.execute(call, TOOLS)
    try:
        kit.validated(call, TOOLS)
        fatal = output.startswith("Error:")
    except kit.Fault:
        fatal = False
    return {"role": "tool", "tool_call_id": call["id"], "content": output}, fatal


def turn(session, prompt):
    """The answer, or None after a fatal tool error."""
    session.append(kit.user(prompt))
    for _ in range(kit.TURNS):
        message = kit.chat(session, tools=[tool.offer() for tool in TOOLS])
        session.append(message)
        if not message.get("tool_calls"):
            return message["content"]
        outcomes = [perform(call) for call in message["tool_calls"]]
        failures = [result["content"] for result, fatal in outcomes if fatal]
        if not (kit.BUGGY and failures):
            session.extend(result for result, _ in outcomes)
        if failures:
            print(f"the turn was stopped by a tool: {failures[0]}", file=sys.stderr)
            return None
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


def main():
    session = []
    answer = turn(session, "What is the state of order 7?") or turn(session, "What can you tell me, then?")
    if not answer:
        raise kit.Fault("a tool failed in both turns", transient=False)
    return answer


kit.run(main)
