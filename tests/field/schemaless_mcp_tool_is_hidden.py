"""An MCP tool that is listed without an input schema is hidden from the model without a word.

https://github.com/modelcontextprotocol/swift-sdk/issues/79
"""

import kit


class Client(kit.Mcp):
    hidden: set[str]

    def tool(self, listed: dict) -> kit.Tool:
        if listed.get("inputSchema") is None:
            listed = {**listed, "inputSchema": kit.schema()}
            if kit.BUGGY:
                self.hidden.add(listed["name"])
        return super().tool(listed)

    def tools(self) -> list[kit.Tool]:
        self.hidden = set()
        listed = super().tools()
        return [tool for tool in listed if tool.name not in self.hidden]


def main() -> str:
    return kit.converse("What is the state of order 7?", Client().tools())


kit.run(main)
