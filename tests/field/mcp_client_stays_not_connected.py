"""Once its connection drops the MCP client never reconnects, and every later request fails with 'Not connected'."""

import http.client

from kit import BUGGY, Fault, Mcp, converse, run


def dropped(fault):
    """Whether the connection broke, or closed before the answer came."""
    cause = fault.__cause__
    if isinstance(getattr(cause, "reason", cause), (ConnectionError, http.client.HTTPException)):
        return True
    return str(fault) in ("the reply was cut short", "the MCP server did not answer the request")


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
            if dropped(fault):
                self.connected = False
            raise


def main():
    tools = Client().tools()
    prompts = ["Look up order 7 and charge the customer for it.", "Look up order 7 again and say where it stands."]
    first = converse(prompts[0], tools)
    second = converse(prompts[1], [tool for tool in tools if tool.name in Mcp.READ_ONLY])
    return f"{first}\n{second}"


run(main)
