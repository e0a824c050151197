"""A subagent is reported as failed if any of its tool calls failed, even though it recovered and finished.

https://github.com/nicobailon/pi-subagents/issues/191
"""

import kit


def delegate(arguments):
    errors = []

    def execute(call, tools):
        result = kit.execute(call, tools)
        if result.startswith("Error:"):
            errors.append(result)
        return result

    answer = kit.converse(arguments["task"], [kit.GET_ORDER, kit.SEARCH], execute=execute)
    if not errors:
        return answer
    if kit.BUGGY:
        raise kit.Fault(f"the subagent failed: {errors[0]}")
    return f"{answer}\nOn the way, the subagent met: {'; '.join(errors)}"


def main():
    tool = kit.Tool("delegate", "Hand a task to a subagent.", kit.schema(task="string"), delegate)
    return kit.converse("Have a subagent find the price of order 3.", [tool])


kit.run(main)
