"""A tool call with cut-off JSON arguments stays in the session, so the provider rejects every later prompt.

https://github.com/justrach/codegraff/issues/752
"""

import copy
import json
import sys

import kit

TOOLS = [kit.GET_ORDER]
PROMPTS = ["Look up order 7.", "Now sum that up in one line."]


def is_object(arguments):
    try:
        return isinstance(json.loads(arguments), dict)
    except (TypeError, ValueError):
        return False


def stored(message):
    message = copy.deepcopy(message)
    for call in message.get("tool_calls") or []:
        if not kit.BUGGY and not is_object(call["function"].get("arguments")):
            call["function"]["arguments"] = "{}"
    return message


def turn(session):
    for _ in range(kit.TURNS):
        message = kit.chat(session, stream=True, tools=[tool.offer() for tool in TOOLS])
        session.append(stored(message))
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            session.append({"role": "tool", "tool_call_id": call["id"], "content": kit.execute(call, TOOLS)})
    raise kit.Fault(f"no answer after {kit.TURNS} turns", transient=False)


def main():
    session = []
    answers = []
    for prompt in PROMPTS:
        session.append(kit.user(prompt))
        try:
            answers.append(turn(session))
        except kit.Fault as fault:
            # The user tries the next prompt after a rejected request, but not after any other failure.
            if fault.status != 400:
                raise
            print(f"error: {fault}", file=sys.stderr)
    if len(answers) < len(PROMPTS):
        raise kit.Fault("not every prompt was answered", transient=False)
    return answers[-1]


kit.run(main)
