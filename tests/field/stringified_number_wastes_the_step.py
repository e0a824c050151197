"""An argument that holds the right JSON value inside a string is rejected, which wastes the step.

https://github.com/AtomicBot-ai/atomic-agent/issues/182
"""

import json

import kit


def decoded(call: dict) -> dict:
    """The call, with strings decoded where the schema wants another type. Validation still follows."""
    properties = kit.GET_ORDER.schema["properties"]
    try:
        arguments = json.loads(call["function"]["arguments"])
        for key, value in arguments.items():
            if isinstance(value, str) and properties[key]["type"] != "string":
                arguments[key] = json.loads(value)
    except (AttributeError, LookupError, TypeError, ValueError):
        return call
    function = {**call["function"], "arguments": json.dumps(arguments)}
    return {**call, "function": function}


def execute(call: dict, tools: list[kit.Tool]) -> str:
    if not kit.BUGGY:
        call = decoded(call)
    return kit.execute(call, tools)


def main() -> str:
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], execute=execute)


kit.run(main)
