"""The recovery path indexes the JSON that it salvages without checking its shape, so a partial object crashes the run
instead of selecting the default agent.

https://github.com/assafelovic/gpt-researcher/pull/1975
"""

import json
import re
import sys

import kit

TOPIC = "the market for kettles"
DEFAULT = ("Default agent", "You are a careful research assistant.")
FIELDS = ("server", "agent_role_prompt")


def complete(found):
    return isinstance(found, dict) and all(isinstance(found.get(key), str) and found[key] for key in FIELDS)


def recover(text):
    braces = re.search(r"\{.*\}", text, re.DOTALL)
    try:
        found = json.loads(braces[0]) if braces else None
    except ValueError:
        found = None
    usable = found is not None if kit.BUGGY else complete(found)
    if usable:
        return found["server"], found["agent_role_prompt"]
    print("warning: the model's choice of agent is unusable, so the default agent is used", file=sys.stderr)
    return DEFAULT


def choose_agent():
    text = kit.ask(f"Choose an agent to research {TOPIC}. Reply as JSON with the keys {FIELDS}.")
    try:
        found = json.loads(text)
    except ValueError:
        return recover(text)
    if not complete(found):
        return recover(text)
    return found["server"], found["agent_role_prompt"]


def main():
    name, role = choose_agent()
    report = kit.ask(f"{role} Write a short report on {TOPIC}.")
    return f"{name}: {report}"


kit.run(main)
