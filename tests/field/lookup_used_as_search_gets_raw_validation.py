"""A lookup tool called with a search query returns a raw validation dump that never points to the search tool.

https://github.com/NorthlandPositronics/Cogtrix/pull/2294
"""

import json

import kit


def misplaced_search(call):
    """The arguments of a lookup that was given words to search for and no order, if this is one."""
    try:
        arguments = json.loads(call["function"].get("arguments") or "{}")
    except (TypeError, ValueError):
        return None
    if call["function"]["name"] != "get_order" or not isinstance(arguments, dict) or "order" in arguments:
        return None
    return arguments if any(isinstance(arguments.get(key), str) for key in ("query", "q", "search")) else None


def execute(call, tools):
    arguments = misplaced_search(call)
    if arguments is None:
        return kit.execute(call, tools)
    if kit.BUGGY:
        return f"Error: GetOrderInput failed validation: loc=('order',) kind=missing given={arguments!r}"
    return "Error: get_order needs an integer `order` and cannot search. Call the search tool with your query instead."


def main():
    return kit.converse("Check order 7 and find a lamp to go with it.", [kit.GET_ORDER, kit.SEARCH], execute=execute)


kit.run(main)
