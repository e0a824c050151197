"""The engine consults only the failed tool node's error setting, so the workflow fails although the agent that asked
for the tool is set to continue on failure.

https://github.com/n8n-io/n8n/pull/31172
"""

import kit

AGENT_NODE = {"name": "Support agent", "on_error": "continue"}
TOOL_NODE = {"name": "MCP client", "on_error": "stop"}


def may_continue():
    nodes = [TOOL_NODE] if kit.BUGGY else [TOOL_NODE, AGENT_NODE]
    return any(node["on_error"] == "continue" for node in nodes)


def run_tool_node(call, tools):
    try:
        tool, arguments = kit.validated(call, tools)
    except kit.Fault as fault:
        return f"Error: {fault}"
    try:
        result = tool.action(arguments)
    except kit.Fault as fault:
        if may_continue():
            return f"Error: {fault}"
        raise kit.Fault(f"the workflow failed at the node {TOOL_NODE['name']}: {fault}", transient=False) from fault
    return result if len(result) <= 8000 else result[:8000] + " [truncated]"


def main():
    return kit.converse("Look up order 7 and charge what is due.", kit.Mcp().tools(), execute=run_tool_node)


kit.run(main)
