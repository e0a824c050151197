"""Blank arguments are rejected as invalid JSON, so a tool that takes no parameters is never run.

https://github.com/NousResearch/hermes-agent/pull/84055
"""

import kit

LATEST_ORDER = kit.Tool("latest_order", "Show the latest order.", kit.schema(), lambda _: kit.get_order({"order": 7}))


def execute(call, tools):
    arguments = call["function"].get("arguments")
    if isinstance(arguments, str) and not arguments.strip():
        if kit.BUGGY:
            return "Error: the arguments are not a JSON object, so the tool was not run."
        call["function"]["arguments"] = "{}"
    return kit.execute(call, tools)


def main():
    return kit.converse("What is the state of my latest order?", [LATEST_ORDER], execute=execute)


kit.run(main)
