"""One recoverable tool error ends a subagent's whole run instead of going back to its model.

https://github.com/HKUDS/nanobot/pull/5523
"""

import kit


def execute(call: dict, tools: list[kit.Tool]) -> str:
    result = kit.execute(call, tools)
    if kit.BUGGY and result.startswith("Error:"):
        raise kit.Fault(result, transient=False)
    return result


def subagent(task: str) -> str:
    try:
        return kit.converse(task, [kit.GET_ORDER], execute=execute)
    except kit.Fault as fault:
        raise kit.Fault(f"the subagent failed: {fault}", transient=False) from fault


def main() -> str:
    findings = subagent("Find the state of the customer's order, which is number 7 or 8.")
    return kit.ask(f"Tell the customer briefly what the subagent found: {findings}")


kit.run(main)
