"""Nothing catches the error for an unreachable MCP server, so the run crashes before the model is asked.

https://github.com/OpenHands/software-agent-sdk/pull/4913
"""

import os
import sys

import kit


class McpUnavailable(Exception):
    pass


def mcp_tools():
    try:
        return kit.Mcp().tools()
    except kit.Fault as fault:
        raise McpUnavailable(str(fault)) from fault


def main():
    prompt = "Which kettles do we sell?"
    tools = [kit.SEARCH]
    try:
        tools += mcp_tools()
    except McpUnavailable as error:
        if kit.BUGGY:
            raise
        notice = f"the MCP server failed to start, so its tools are unavailable: {error}"
        print(f"warning: {notice}. Check that it is running at {os.environ['MCP_URL']}", file=sys.stderr)
        prompt += f"\nNote: {notice}"
    return kit.converse(prompt, tools)


kit.run(main)
