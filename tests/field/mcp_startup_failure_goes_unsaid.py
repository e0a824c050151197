"""When the chosen MCP server fails to start, the model is called without its tools and the run counts as a success.

https://github.com/pollinations/pollinations/pull/13900
"""

import kit


def load_tools():
    try:
        return kit.Mcp().tools()
    except kit.Fault as fault:
        if kit.BUGGY:
            return []
        raise kit.Fault(f"the MCP server failed to start: {fault}") from fault


def main():
    return kit.converse("Look up order 7 and charge for it.", load_tools())


kit.run(main)
