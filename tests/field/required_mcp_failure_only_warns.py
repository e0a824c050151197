"""When a required MCP server cannot be registered, the agent only warns and then runs without its tools.

https://github.com/aden-hive/hive/pull/6259
"""

import sys

import kit


def register():
    try:
        return kit.Mcp().tools()
    except kit.Fault as fault:
        if not kit.BUGGY:
            raise kit.Fault(f"the required MCP server at MCP_URL is unavailable: {fault}", transient=False) from fault
        print(f"warning: an MCP server was not registered: {fault}", file=sys.stderr)
        return []


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", register())


kit.run(main)
