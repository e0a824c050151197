"""Once its connection drops the MCP client never reconnects, and every later request fails with 'Not connected'."""

import kit_mcp
from kit import BUGGY, Fault, Mcp, converse, run


class Client(Mcp):
    connected = False

    def connect(self):
        super().connect()
        self.connected = True

    def exchange(self, method, params):
        if method != "initialize" and not self.connected:
            if BUGGY:
                raise Fault("Not connected", transient=False)
            try:
                self.connect()
            except Fault as fault:
                raise Fault(f"could not reconnect: {fault}", transient=False) from fault
        try:
            return super().exchange(method, params)
        except Fault as fault:
            if kit_mcp.dropped(fault):
                self.connected = False
            raise


def main():
    tools = Client().tools()
    prompts = ["Look up order 7 and charge the customer for it.", "Look up order 7 again and say where it stands."]
    first = converse(prompts[0], tools)
    second = converse(prompts[1], [tool for tool in tools if tool.name in Mcp.READ_ONLY])
    return f"{first}\n{second}"


run(main)
