"""The status of an MCP server that failed to connect is discarded, so the agent silently runs without its tools.

https://github.com/nanocoai/nanoclaw/issues/2968
"""

import kit


def start_session():
    """Like an agent SDK: goes on with the tools that it could get, and reports how each server fared."""
    try:
        return [kit.SEARCH, *kit.Mcp().tools()], {"orders": None}
    except kit.Fault as fault:
        return [kit.SEARCH], {"orders": fault}


def main():
    tools, servers = start_session()
    if not kit.BUGGY:
        for name, fault in servers.items():
            if fault:
                raise kit.Fault(f"the MCP server {name} is not connected: {fault}", transient=False)
    return kit.converse("Look up order 7 and charge the customer for it.", tools)


kit.run(main)
