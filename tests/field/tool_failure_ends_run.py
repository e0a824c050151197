"""A failed tool ends the whole run, where the model should have been told of the failure.

https://github.com/it-at-m/zammad-ai/issues/369
"""

import kit


def execute(call, tools):
    try:
        tool, arguments = kit.validated(call, tools)
    except kit.Fault as fault:
        return f"Error: {fault}"
    try:
        return tool.action(arguments)[:8000]
    except kit.Fault as fault:
        if kit.BUGGY:
            raise
        return f"Error: {fault}"


def main():
    return kit.converse("Which kettles do we sell?", [kit.SEARCH], execute=execute)


kit.run(main)
