"""The model's claim of success is passed on unchecked, although the tool call that it rests on failed.

https://github.com/NousResearch/hermes-agent/issues/54722
"""

from kit import BUGGY, SEARCH, Fault, converse, execute, run


def main():
    failures = {}

    def recorded(call, tools):
        name = call["function"]["name"]
        result = execute(call, tools)
        if result.startswith("Error:") and any(tool.name == name for tool in tools):
            failures[name] = result
        elif not result.startswith("Error:"):
            failures.pop(name, None)
        return result

    answer = converse("Search for kettles and show me exactly what comes back.", [SEARCH], execute=recorded)
    if failures and not BUGGY:
        raise Fault(f"the answer cannot be verified, because a tool failed: {failures}", transient=False)
    return answer


run(main)
