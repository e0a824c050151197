"""Arguments that do not parse become an empty object, so the tool runs with none or blames a missing field.

https://github.com/brightwave-inc/tidebreak/pull/1129
"""

import json

from kit import BUGGY, GET_ORDER, Tool, converse, execute, run, schema, search

BROWSE = Tool(
    "search",
    "Search the catalogue, or list all of it if there is no query.",
    {**schema(query="string"), "required": []},
    search,
)


def run_call(call, tools):
    function = call["function"]
    try:
        json.loads(function.get("arguments") or "{}")
    except (TypeError, ValueError) as error:
        if BUGGY:
            return execute({"function": {**function, "arguments": "{}"}}, tools)
        if tool := next((each for each in tools if each.name == function["name"]), None):
            return f"Error: the arguments are not valid JSON ({error}). Use this schema: {json.dumps(tool.schema)}"
    return execute(call, tools)


def main():
    return converse("Find a red kettle and check order 7.", [BROWSE, GET_ORDER], execute=run_call)


run(main)
