"""Arguments that do not parse are replaced with an empty object, and the tool is run with that.

https://github.com/brightwave-inc/tidebreak/issues/1084
"""

import dataclasses
import json

import kit


def execute(call, tools):
    tool = next((each for each in tools if each.name == call["function"]["name"]), None)
    try:
        json.loads(call["function"].get("arguments") or "{}")
    except (TypeError, ValueError) as error:
        if tool and kit.BUGGY:
            coerced = {"function": {"name": tool.name, "arguments": "{}"}}
            return kit.execute(coerced, [dataclasses.replace(tool, schema=kit.schema())])
        if tool:
            return f"Error: the arguments are not valid JSON: {error}. The schema is {json.dumps(tool.schema)}"
    return kit.execute(call, tools)


def main():
    return kit.converse("Which kettles do we sell?", [kit.SEARCH], execute=execute)


kit.run(main)
