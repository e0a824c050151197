"""The loop carries on only after an unknown-tool error, so malformed arguments or a failing tool end the run before the
model can correct itself.

https://github.com/mastra-ai/mastra/pull/13140
"""

import kit


def execute(call, tools):
    result = kit.execute(call, tools)
    failed = result.startswith("Error: ")
    unknown = result.startswith("Error: there is no tool named")
    if kit.BUGGY and failed and not unknown:
        raise kit.Fault(f"the tool call failed: {result.removeprefix('Error: ')}", transient=False)
    return result


def main():
    return kit.converse("Look up order 7 and find similar items.", [kit.GET_ORDER, kit.SEARCH], execute=execute)


kit.run(main)
