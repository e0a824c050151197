"""Nothing guards the running of a tool, so an exception from an MCP call ends the loop before the model hears of it."""

import json
import sys

from kit import BUGGY, Fault, Mcp, converse, run, validated


class BadResult(Fault):
    """The call came back, but its result is an error or holds nothing. The model is always told of these."""


class Client(Mcp):
    def text(self, result):
        try:
            return super().text(result)
        except Fault as fault:
            if fault.transient:
                raise
            raise BadResult(str(fault), transient=False) from fault


def execute(call, tools):
    try:
        tool, arguments = validated(call, tools)
    except Fault as fault:
        return f"Error: {fault}"
    try:
        result = tool.action(arguments)
    except BadResult as fault:
        result = f"Error: {fault}"
    except Fault as fault:
        if BUGGY:
            raise RuntimeError(str(fault)) from fault
        print(f"the tool {tool.name} failed: {fault}", file=sys.stderr)
        result = json.dumps({"error": {"type": type(fault).__name__, "message": str(fault)}})
    return result if len(result) <= 8000 else result[:8000] + " [truncated]"


def main():
    return converse("Look up order 7 and settle it.", Client().tools(), execute=execute)


run(main)
