"""Listing the tools of a server that failed to connect gives an empty list, so start-up reports success and the agent
runs with no tools.

https://github.com/bytedance/UI-TARS-desktop/pull/1834
"""

import sys

import kit


class Registry:
    def __init__(self):
        self.clients = {}

    def activate(self, name):
        try:
            self.clients[name] = kit.Mcp()
        except kit.Fault as fault:
            print(f"[MCP] could not activate {name}: {fault}", file=sys.stderr)

    def list_tools(self, name):
        try:
            if name not in self.clients:
                raise kit.Fault(f"MCP client {name} not found")
            return self.clients[name].tools()
        except kit.Fault as fault:
            print(f"[MCP] error listing tools: {fault}", file=sys.stderr)
            if kit.BUGGY:
                return []
            raise


def main():
    registry = Registry()
    registry.activate("shop")
    tools = registry.list_tools("shop")
    print(f"MCP client initialised successfully, found {len(tools)} tools", file=sys.stderr)
    return kit.converse("Look up order 7 and charge for it.", tools)


kit.run(main)
