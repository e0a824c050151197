"""A tool call with no arguments field raises an AttributeError instead of being reported back to the model.

https://github.com/Agent-Field/agentfield/issues/353
"""

import types

import kit


def execute(call, tools):
    function = types.SimpleNamespace(**call["function"])
    arguments = function.arguments if kit.BUGGY else getattr(function, "arguments", "{}")
    call["function"] = {"name": function.name, "arguments": arguments}
    return kit.execute(call, tools)


def main():
    return kit.converse("What state is order 7 in?", [kit.GET_ORDER], execute=execute)


kit.run(main)
