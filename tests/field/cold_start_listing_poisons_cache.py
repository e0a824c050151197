"""An empty tool discovery is cached like any other, so later steps never ask again and find no tools.

https://github.com/SocialGouv/iterion/pull/172
"""

import kit


class Discovery(kit.Mcp):
    cached = None

    def discover(self):
        try:
            return self.tools()
        except kit.Fault as fault:
            if str(fault) != "the MCP server has no tools":
                raise
            return []

    def ensure(self):
        if self.cached is not None:
            return self.cached
        found = self.discover()
        if found or kit.BUGGY:
            self.cached = found
        return found


def main():
    server = Discovery()
    server.ensure()  # The runner warms the cache before it starts the workflow.
    tools = server.ensure()
    if not tools:
        raise kit.Fault("the wildcard mcp.shop.* matched no tools", transient=False)
    return kit.converse("Look up order 7.", tools)


kit.run(main)
