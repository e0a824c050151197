"""A tool that fails throws, which ends the whole request, so the model never gets to react to the error.

https://github.com/xataio/agent/pull/91
"""

import kit


def execute_or_throw(call, tools):
    try:
        tool, _ = kit.validated(call, tools)
    except kit.Fault:
        return kit.execute(call, tools)

    def unguarded(arguments):
        try:
            return tool.action(arguments)
        except kit.Fault as fault:
            raise RuntimeError(f"{tool.name} failed: {fault}") from fault

    return kit.execute(call, [kit.Tool(tool.name, tool.description, tool.schema, unguarded)])


def main():
    execute = execute_or_throw if kit.BUGGY else kit.execute
    try:
        return kit.converse("What state is order 7 in?", [kit.GET_ORDER], execute=execute)
    except RuntimeError as error:
        raise kit.Fault(f"the request failed: {error}") from error


kit.run(main)
