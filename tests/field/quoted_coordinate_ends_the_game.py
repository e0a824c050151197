"""An integer argument that arrives as an unparsable string raises out of the tool loop and ends the run.

https://github.com/arcprize/ARC-AGI-3-Agents/pull/98
"""

import json

import kit


def click(arguments: dict) -> str:
    return f"Clicked the cell at {arguments['x']}, {arguments['y']}."


def as_integer(value: object) -> object:
    if not isinstance(value, str):
        return value
    if kit.BUGGY:
        return int(value)
    try:
        return int(value.strip("\"' "))
    except ValueError:
        return value


def execute(call: dict, tools: list[kit.Tool]) -> str:
    try:
        arguments = json.loads(call["function"].get("arguments"))
    except (TypeError, ValueError):
        arguments = None
    if not isinstance(arguments, dict):
        return kit.execute(call, tools)
    for key in ("x", "y"):
        if key in arguments:
            arguments[key] = as_integer(arguments[key])
    function = {**call["function"], "arguments": json.dumps(arguments)}
    return kit.execute({**call, "function": function}, tools)


def main() -> str:
    tool = kit.Tool("click", "Click a cell of the board.", kit.schema(x="integer", y="integer"), click)
    return kit.converse("Click the marked cell at 35, 12 and say what happened.", [tool], execute=execute)


kit.run(main)
