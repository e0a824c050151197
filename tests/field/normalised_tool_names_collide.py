"""Names are checked for clashes only across MCP servers, so two tools of one server that normalise alike are both
offered.

https://github.com/openai/openai-agents-js/issues/1934
"""

import dataclasses
import re

import kit


def function_tools(servers):
    tools = []
    for server in servers:
        taken = {tool.name for tool in tools}
        for tool in server.tools():
            name = re.sub(r"[^A-Za-z0-9]", "_", tool.name)
            if name in taken:
                raise kit.Fault(f"two MCP tools share the function name {name}", transient=False)
            if not kit.BUGGY:
                taken.add(name)
            tools.append(dataclasses.replace(tool, name=name))
    return tools


class Server(kit.Mcp):
    """Keeps every listed tool, so that the caller can look for clashes."""

    def tool(self, listed):
        tool = super().tool(listed)
        if listed not in self.entries:
            self.entries.append(listed)
            self.listed.append(tool)
        return tool

    def tools(self):
        self.entries = []
        self.listed = []
        super().tools()
        return self.listed


def main():
    return kit.converse("Look up order 7 and charge for it.", function_tools([Server()]))


kit.run(main)
