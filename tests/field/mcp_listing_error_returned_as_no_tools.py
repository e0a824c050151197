"""A failure to reach the MCP server or list its tools is swallowed, and comes back as an empty list of tools.

https://github.com/letta-ai/letta/pull/2840
"""

import kit


def server_tools():
    try:
        return kit.Mcp().tools()
    except kit.Fault as fault:
        if kit.BUGGY:
            return []
        raise kit.Fault(f"cannot list the MCP server's tools: {fault}") from fault


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", server_tools())


kit.run(main)
