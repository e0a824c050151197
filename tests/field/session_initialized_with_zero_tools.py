"""A failed MCP connection is logged, initialization is declared a success with 0 tools, and the agent runs on.

https://github.com/bytedance/UI-TARS-desktop/issues/1160
"""

import sys

import kit


def list_tools():
    try:
        return kit.Mcp().tools()
    except kit.Fault as fault:
        if not kit.BUGGY:
            raise
        print(f"[MCP] Error listing tools: {fault}", file=sys.stderr)
        return []


def main():
    tools = list_tools()
    print(f"[MCP] initialized, found {len(tools)} tools", file=sys.stderr)
    return kit.converse("Look up order 7 and charge for it.", tools)


kit.run(main)
