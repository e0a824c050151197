"""An error in a tool call, such as invalid arguments, ends the turn instead of going back to the model to correct."""

from kit import BUGGY, CHARGE, GET_ORDER, SEARCH, Fault, converse, run, validated


def handle(call, tools):
    try:
        tool, arguments = validated(call, tools)
        result = tool.action(arguments)
    except Fault as fault:
        if BUGGY:
            raise
        return f"Error: {fault}"
    return result if len(result) <= 8000 else result[:8000] + " [truncated]"


def main():
    prompt = "Look up order 7, find a matching kettle and charge the customer for it."
    return converse(prompt, [GET_ORDER, SEARCH, CHARGE], execute=handle)


run(main)
