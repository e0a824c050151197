"""A conclusion in plain prose, with no Action line, ends the run as a parse error instead of being the answer."""

import json
import re

from kit import BUGGY, GET_ORDER, TURNS, Fault, ask, execute, run

PROMPT = """Find the state of order 7. Reply with a line "Thought: ..." and then one of these lines:
Action: get_order[{"order": NUMBER}]
Action: finish[YOUR ANSWER]"""
ACTION = re.compile(r"Action:\s*(\w+)\[(.+)\]", re.DOTALL)


def main():
    history = [PROMPT]
    for _ in range(TURNS):
        text = ask("\n".join(history))
        if "Action:" not in text:
            if BUGGY:
                raise Fault("parse error: the reply has no Action", transient=False)
            return text
        action = ACTION.search(text)
        if action is None:
            observation = "Error: the Action line is not in the required form."
        elif action[1] == "finish":
            return action[2]
        else:
            observation = execute({"function": {"name": action[1], "arguments": action[2]}}, [GET_ORDER])
        history += [text, f"Observation: {json.dumps(observation)}"]
    raise Fault(f"no answer after {TURNS} turns", transient=False)


run(main)
