"""Whatever goes wrong with the MCP server, the chat only says that no tools are available, and the cause is thrown
away.

https://github.com/IBM/mcp-cli/issues/97
"""

import sys

import kit


def load_tools():
    try:
        return kit.Mcp().tools()
    except kit.Fault as fault:
        if not kit.BUGGY:
            raise kit.Fault(f"the MCP server 'shop' is not working: {fault}") from fault
        return []


def main():
    tools = load_tools()
    if not tools:
        print("No tools are available, so the chat may be limited.", file=sys.stderr)
    return kit.converse("Look up order 7 and charge for it.", tools)


kit.run(main)
