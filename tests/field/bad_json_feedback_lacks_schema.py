"""For arguments that are not JSON the model gets a bare parser error, with no schema to anchor its next try.

https://github.com/esengine/DeepSeek-Reasonix/pull/2839
"""

import json

from kit import BUGGY, SEARCH, converse, execute, run


def run_call(call, tools):
    tool = next((each for each in tools if each.name == call["function"]["name"]), None)
    try:
        json.loads(call["function"].get("arguments") or "{}")
    except (TypeError, ValueError) as error:
        if tool is not None:
            feedback = f"Error: invalid args: {error}"
            if not BUGGY:
                feedback += f"\nThe arguments were not valid JSON. Use this schema: {json.dumps(tool.schema)}"
            return feedback
    return execute(call, tools)


def main():
    return converse("Which kettles do we sell?", [SEARCH], execute=run_call)


run(main)
