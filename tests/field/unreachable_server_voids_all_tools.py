"""Tools are loaded from all MCP servers as one step, so a server that is down also costs the tools of the other."""

import sys

from kit import BUGGY, Fault, Mcp, converse, run

SERVERS = ("MCP_URL", "WIKI_URL")


def load_tools():
    """The tools, and the servers that gave none. Where two servers offer one name, the first has it."""
    tools = {}
    down = []
    for variable in SERVERS:
        try:
            for tool in Mcp(variable).tools():
                tools.setdefault(tool.name, tool)
        except Fault as fault:
            if BUGGY:
                raise
            down.append(variable)
            print(f"warning: going on without the server at {variable}: {fault}", file=sys.stderr)
    if not tools:
        raise Fault("no MCP server could be reached", transient=False)
    return list(tools.values()), down


def main():
    tools, down = load_tools()
    prompt = "Look up order 7 and say what state it is in."
    if down:
        prompt += f" The tools of {', '.join(down)} are unavailable because the server failed."
    return converse(prompt, tools)


run(main)
