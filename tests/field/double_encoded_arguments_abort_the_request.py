"""Tool arguments that arrive as a double-encoded JSON string are not unwrapped, and the mapping error ends the run.

https://github.com/quarkiverse/quarkus-langchain4j/pull/2642
"""

import json

import kit


class ToolArgumentsError(Exception):
    """The arguments do not fit the tool's parameters."""


def inner_text(arguments: str | None) -> str | None:
    """The text inside arguments that are a JSON string, or None for any other arguments."""
    try:
        decoded = json.loads(arguments)
    except (TypeError, ValueError):
        return None
    return decoded if isinstance(decoded, str) else None


def execute(call: dict, tools: list[kit.Tool]) -> str:
    function = call["function"]
    inner = inner_text(function.get("arguments"))
    if inner is not None:
        if kit.BUGGY:
            raise ToolArgumentsError(f"{function['arguments']} does not fit the parameters of {function['name']}")
        function["arguments"] = inner
    return kit.execute(call, tools)


def main() -> str:
    return kit.converse("What is the state of order 7?", [kit.GET_ORDER], execute=execute)


kit.run(main)
