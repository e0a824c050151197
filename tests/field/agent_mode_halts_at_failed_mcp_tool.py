"""A failed MCP tool call stops the agent's loop, so the model never sees the error and cannot carry on.

https://github.com/continuedev/continue/issues/6911
"""

import sys

import kit


def execute(call, tools):
    output = kit.execute(call, tools)
    if not output.startswith("Error: "):
        return output
    name = call["function"]["name"]
    print(f"[x] {name}: {output}", file=sys.stderr)
    try:
        kit.validated(call, tools)
    except kit.Fault:
        return output
    if kit.BUGGY:
        raise kit.Fault(f"stopped because the tool {name} failed", transient=False)
    return output


def main():
    tools = [tool for tool in kit.Mcp().tools() if tool.name in kit.Mcp.READ_ONLY]
    if not tools:
        raise kit.Fault("the MCP server cannot look up orders")
    return kit.converse("What state is order 7 in?", tools, execute=execute, stream=True)


kit.run(main)
