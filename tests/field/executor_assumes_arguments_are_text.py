"""The tool executor assumes that a call's arguments are a string, so null arguments raise a TypeError that kills the
turn.

https://github.com/NousResearch/hermes-agent/pull/52033
"""

import json

import kit


def execute(call, tools):
    if kit.BUGGY:
        try:
            json.loads(call["function"]["arguments"])
        except json.JSONDecodeError as error:
            return f"Error: the arguments are not valid JSON: {error}"
    return kit.execute(call, tools)


def main():
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], execute=execute)


kit.run(main)
