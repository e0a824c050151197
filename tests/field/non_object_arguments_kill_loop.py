"""Tool arguments that are malformed JSON, or JSON that is not an object, crash the loop before the model can retry.

https://github.com/lsdefine/GenericAgent/pull/746
"""

import json

from kit import BUGGY, GET_ORDER, SEARCH, converse, execute, run


def dispatch(call, tools):
    raw = call["function"].get("arguments") or "{}"
    if BUGGY and isinstance(raw, str):
        compact = {key: value for key, value in json.loads(raw).items()}
        call = {**call, "function": {**call["function"], "arguments": json.dumps(compact)}}
    return execute(call, tools)


def main():
    return converse("Look up order 7 and find a kettle.", [GET_ORDER, SEARCH], execute=dispatch)


run(main)
