"""If one of several MCP servers fails to initialise, the agent does not start at all, even for a task without it.

https://github.com/CherryHQ/cherry-studio/issues/16419
"""

import sys

import kit

# The two configured servers share one address here. Each has its own session and supplies one tool.
SERVERS = {"billing": "charge", "orders": "get_order"}


def main():
    tools = []
    prompt = "What is a polite way to tell a customer about order 7?"
    for server, wanted in SERVERS.items():
        try:
            tools += [tool for tool in kit.Mcp().tools() if tool.name == wanted]
        except kit.Fault as fault:
            if kit.BUGGY:
                raise kit.Fault(f"the agent cannot start: {server}: {fault}", transient=False) from fault
            print(f"warning: the MCP server {server} failed: {fault}", file=sys.stderr)
            prompt += f"\nThe {server} server failed ({fault}), so its tools are unavailable. Tell the user."
    return kit.converse(prompt, tools)


kit.run(main)
