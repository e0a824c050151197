"""The reconnect counter never resets, and after five the server stays dead: later calls fail without trying to connect.

https://github.com/NousResearch/hermes-agent/issues/57604
"""

import kit
import kit_mcp

RECONNECTS = 5


class Client(kit.Mcp):
    losses = 0
    connected = True

    def exchange(self, method, params):
        if kit.BUGGY and self.losses > RECONNECTS:
            raise kit.Fault("the MCP server is not connected", transient=False)
        if not self.connected and method != "initialize":
            self.connect()
            self.connected = True
        try:
            result = super().exchange(method, params)
        except kit.Fault as fault:
            if kit_mcp.dropped(fault):
                self.losses += 1
                self.connected = False
            raise
        if not kit.BUGGY:
            self.losses = 0
        return result


def main():
    tools = [tool for tool in Client().tools() if tool.name == "get_order"]
    if not tools:
        raise kit.Fault("the MCP server has no get_order tool")
    for order in (5, 6, 7, 8):
        print(kit.converse(f"What is the state of order {order}?", tools))


kit.run(main)
