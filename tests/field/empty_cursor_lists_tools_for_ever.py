"""An empty nextCursor is taken to mean that there is another page, so the client lists the tools without end.

https://github.com/modelcontextprotocol/java-sdk/issues/628
"""

import kit


class Client(kit.Mcp):
    def tools(self):
        if not kit.BUGGY:
            return super().tools()
        found = {}
        params = {}
        while True:
            page = self.request("tools/list", params)
            with kit.as_faults():
                found.update({each["name"]: self.tool(each) for each in page["tools"]})
            if page.get("nextCursor") is None:
                break
            params = {"cursor": page["nextCursor"]}
        if not found:
            raise kit.Fault("the MCP server has no tools", transient=False)
        return list(found.values())


def main():
    return kit.converse("Look up order 7 and charge the customer for it.", Client().tools())


kit.run(main)
