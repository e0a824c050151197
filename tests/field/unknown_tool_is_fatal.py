"""A call to a tool that is not on offer raises a model error, which ends the run with no chance to correct it.

https://github.com/i-am-bee/beeai-framework/issues/1157
"""

import kit


def execute(call, tools):
    name = call["function"]["name"]
    if kit.BUGGY and all(tool.name != name for tool in tools):
        raise kit.Fault(f"the model asked for the unknown tool {name}", transient=False)
    return kit.execute(call, tools)


def main():
    return kit.converse("Look up order 7, and find a kettle.", [kit.GET_ORDER, kit.SEARCH], execute=execute)


kit.run(main)
