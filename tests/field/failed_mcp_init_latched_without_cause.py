"""A failed start leaves the MCP adapter off for the whole session, and the model is told only that it is not
initialised, without the cause.

https://github.com/nicobailon/pi-mcp-adapter/issues/428
"""

import sys

import kit


class Adapter:
    def __init__(self):
        self.tools = None
        try:
            self.start()
        except kit.Fault as fault:
            print(f"the MCP adapter could not start: {fault}", file=sys.stderr)

    def start(self):
        self.tools = {tool.name: tool for tool in kit.Mcp().tools()}

    def get_order(self, arguments):
        if self.tools is None:
            if kit.BUGGY:
                return "MCP is not initialised"
            try:
                self.start()
            except kit.Fault as fault:
                raise kit.Fault(f"the orders MCP server is unavailable: {fault}") from fault
        with kit.as_faults():
            tool = self.tools["get_order"]
            number = arguments["order"]
            properties = tool.schema.get("properties", {})
            names = tool.schema.get("required") or list(properties)
            given = {name: str(number) if properties[name].get("type") == "string" else number for name in names[:1]}
        return tool.action(given)


def main():
    proxy = kit.Tool("get_order", "Look up an order over MCP.", kit.schema(order="integer"), Adapter().get_order)
    return kit.converse("What state is order 7 in?", [proxy])


kit.run(main)
