"""Tool arguments that are not valid JSON are replaced with an empty object, and the tool is run all the same.

https://github.com/NousResearch/hermes-agent/pull/1796
"""

import json

from kit import BUGGY, GET_ORDER, SEARCH, Fault, as_faults, converse, execute, run


def dispatch(call, tools):
    tool = next((each for each in tools if each.name == call["function"]["name"]), None)
    raw = call["function"].get("arguments") or "{}"
    if BUGGY and tool and isinstance(raw, str):
        try:
            json.loads(raw)
        except json.JSONDecodeError:
            try:
                with as_faults():
                    return tool.action({})[:8000]
            except Fault as fault:
                return f"Error: {fault}"
    return execute(call, tools)


def main():
    return converse("Find a kettle and look up order 7.", [SEARCH, GET_ORDER], execute=dispatch)


run(main)
