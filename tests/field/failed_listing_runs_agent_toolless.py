"""A failed MCP tool listing is logged and turned into an empty list, so the agent runs with no tools and reports
success.

https://github.com/activeagents/activeagent/issues/425
"""

import sys

import kit


def definitions():
    try:
        server = kit.Mcp()
        tools = [tool for tool in server.tools() if tool.name in server.READ_ONLY]
    except kit.Fault as fault:
        if not kit.BUGGY:
            raise kit.Fault(f"the order tools could not be loaded: {fault}") from fault
        print(f"warn: listing tools failed: {fault}", file=sys.stderr)
        return []
    if not tools:
        raise kit.Fault("the MCP server cannot look up orders")
    return tools


def main():
    return kit.converse("Check the records and report the state of order 7.", definitions())


kit.run(main)
