"""One MCP server that fails to start ends the run, though the other is healthy.

https://github.com/baalimago/clai/pull/59
"""

import sys

import kit


def main():
    prompt = "Look up order 7 and charge for it."
    tools = []
    for name, variable, reads in (("orders", "ORDERS_URL", True), ("billing", "MCP_URL", False)):
        try:
            tools += [tool for tool in kit.Mcp(variable).tools() if (tool.name in kit.Mcp.READ_ONLY) == reads]
        except kit.Fault as fault:
            notice = f"the {name} MCP server failed to start, so its tools are unavailable: {fault}"
            if kit.BUGGY:
                raise kit.Fault(notice) from fault
            print(f"warning: {notice}", file=sys.stderr)
            prompt += f"\nNote: {notice}"
    if not tools:
        raise kit.Fault("no MCP server has any tools to offer")
    return kit.converse(prompt, tools)


kit.run(main)
