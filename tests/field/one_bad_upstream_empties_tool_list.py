"""One unreachable upstream MCP server voids the connections to the rest, and the tool list comes back empty."""

import logging

from kit import BUGGY, Fault, Mcp, converse, run

LOG = logging.getLogger("aggregate")
SERVERS = {"orders": ("MCP_URL", "get_order"), "billing": ("MCP2_URL", "charge")}


def list_tools():
    tools = []
    notes = []
    for name, (variable, wanted) in SERVERS.items():
        try:
            tools += [tool for tool in Mcp(variable).tools() if tool.name == wanted]
        except Fault as fault:
            if BUGGY:
                LOG.debug("could not list the tools: %s", fault)
                return [], []
            notes.append(f"Warning: the {name} server is unavailable: {fault}")
    if not tools:
        raise Fault(" ".join(["no upstream server has tools.", *notes]), transient=False)
    return tools, notes


def main():
    tools, notes = list_tools()
    answer = converse("\n".join(["Look up order 7 and charge the customer for it.", *notes]), tools)
    return "\n".join([answer, *notes])


run(main)
