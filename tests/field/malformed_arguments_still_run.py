"""A tool call whose arguments are not a JSON object is run anyway, with no arguments.

https://github.com/NousResearch/hermes-agent/pull/61784
"""

import json

import kit


def is_object(arguments):
    try:
        return isinstance(json.loads(arguments), dict)
    except (TypeError, ValueError):
        return False


def execute(call, tools):
    tool = next((each for each in tools if each.name == call["function"]["name"]), None)
    if tool is None or is_object(call["function"].get("arguments")):
        return kit.execute(call, tools)
    if not kit.BUGGY:
        return "Error: the arguments are not a valid JSON object, so the tool was not run."
    try:
        return tool.action({})
    except kit.Fault as fault:
        return f"Error: {fault}"


def main():
    return kit.converse("Find a kettle and charge for it.", [kit.SEARCH, kit.CHARGE], execute=execute)


kit.run(main)
