"""After a tool has failed, the agent goes on with the remaining actions where it should stop and report the failure.

https://github.com/librefang/librefang/issues/948
"""

import kit


def execute_or_stop(call, tools):
    try:
        tool, arguments = kit.validated(call, tools)
    except kit.Fault as fault:
        return f"Error: {fault}"
    try:
        result = tool.action(arguments)
    except kit.Fault as fault:
        raise kit.Fault(f"{tool.name} failed, so nothing further was done: {fault}", transient=False) from fault
    return result if len(result) <= 8000 else result[:8000] + " [truncated]"


def main():
    execute = kit.execute if kit.BUGGY else execute_or_stop
    return kit.converse("Look up order 7, then charge its price.", [kit.GET_ORDER, kit.CHARGE], execute=execute)


kit.run(main)
